#include "textflag.h"

TEXT ·shiftWallClock(SB), NOSPLIT, $0
	LEAQ clockGettime<>(SB), AX
	MOVQ AX, runtime·vdsoClockgettimeSym(SB)
	RET

// clock_gettime(DI clock, SI *timespec), called as C would.
TEXT clockGettime<>(SB), NOSPLIT|NOFRAME, $0
	MOVL  $228, AX // SYS_clock_gettime
	SYSCALL
	TESTL DI, DI   // CLOCK_REALTIME
	JNE   done
	MOVQ  ·wallClockOffset(SB), CX
	ADDQ  CX, (SI)

done:
	RET
