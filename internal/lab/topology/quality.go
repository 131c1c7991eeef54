package topology

import "slices"

// qualityNames are for messages.
const qualityNames = "quality, loss, tq_a and tq_b, etx or delay_ms"

// cell is one of a link's values, in any format.
type cell struct {
	column column
	text   string
}

// setQualities also says how firmly the cells speak of the way back. A figure for both ways only implies it, as the
// file may have another row for that direction.
func (b *builder) setQualities(line int, e *Edge, cells []cell) (back claim, err error) {
	back = implied
	// ETX is made from the shares, so beside them it would count the loss twice.
	hasShare := slices.ContainsFunc(cells, func(c cell) bool { return c.text != "" && c.column >= qualityAB && c.column <= lossBoth })
	for _, c := range cells {
		if c.column == qualityBA {
			back = stated
		}
		if c.text == "" || c.column <= endB || c.column == remark || c.column == etxBoth && hasShare {
			continue
		}
		if err := b.setQuality(e, c); err != nil {
			return back, b.errorf(line, "%v", err)
		}
	}
	return back, nil
}

func (b *builder) setQuality(e *Edge, c cell) (err error) {
	var share float64
	switch c.column {
	case delayMs:
		e.Delay, err = parseDelay(c.text, b.decimalComma)
		return err
	case etxBoth:
		share, err = parseETX(c.text)
	case lossBoth:
		share, err = ParseShare(c.text)
		share = 1 - share
	default:
		share, err = ParseShare(c.text)
	}
	if c.column != qualityBA {
		e.AB *= share
	}
	if c.column != qualityAB {
		e.BA *= share
	}
	return err
}
