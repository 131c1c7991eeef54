# Example Prometheus alerts. Every series has the label "group".
groups:
  - name: doyen
    rules:
      - alert: DoyenNoLeader
        expr: sum by (group) (doyen_is_leader) == 0
        for: 30s
        annotations:
          summary: No node leads group {{ $labels.group }}; doyen status says why.
      - alert: DoyenSeveralLeaders
        expr: sum by (group) (doyen_is_leader) > 1
        for: 1m
        annotations:
          summary: Group {{ $labels.group }} is split into {{ $value }} islands.
      - alert: DoyenLeaderFlapping
        expr: max by (group) (increase(doyen_leader_changes_total[10m])) > 3
        annotations:
          summary: The leader of {{ $labels.group }} keeps changing; read the events, and consider more patience.
      - alert: DoyenNoSpareVoter
        expr: doyen_voters_granting <= doyen_voters_needed and doyen_voters_granting < doyen_voters and doyen_is_leader == 1
        for: 5m
        annotations:
          summary: Group {{ $labels.group }} loses its leader if one more voter fails.
      - alert: DoyenProblem
        expr: doyen_problem == 1
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} reports a problem, such as a wrong key or a duplicate id; see doyen status."
      - alert: DoyenReloadFailed
        expr: doyen_last_reload_successful == 0
        annotations:
          summary: "{{ $labels.instance }} refused its new settings, and would not start with them."
