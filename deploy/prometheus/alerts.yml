# Alerts on the metrics of `rdmatrace agent`. See docs/reference/alerts.md.
# The agent has already judged what is an incident, so those rules do not wait.
groups:
  - name: rdmatrace-faults
    rules:
      - alert: RdmaNodeNeedsDraining
        expr: rdmatrace_incidents_open{action="drain_node"} > 0
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has {{ $labels.cause }}{{ with $labels.device }} on {{ . }}{{ end }}'
          description: Move work off the node. `rdmatrace postmortem` there gives the evidence and the next steps.

      - alert: RdmaDeviceDown
        expr: |
          rdmatrace_device_up == 0
            unless on (instance, device) rdmatrace_incidents_open{action="drain_node"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.device }} on {{ $labels.instance }} does not answer'
          description: Run `rdmatrace health` on the node.

      - alert: RdmaNoPorts
        expr: rdmatrace_ports == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has no RDMA port'
          description: Run `rdmatrace check` on the node.

      - alert: RdmaFabricFault
        expr: rdmatrace_incidents_open{action="check_fabric"} > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has {{ $labels.cause }}{{ with $labels.device }} on {{ . }}{{ end }}'
          description: Look at its cable and switch port. `rdmatrace postmortem` there gives the evidence.

      - alert: RdmaFabricFaultOnManyHosts
        expr: count(count by (instance) (rdmatrace_incidents_open{action="check_fabric"} > 0)) >= 5
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} hosts have faults of the fabric'
          description: Suspect a switch or the subnet manager before draining any. `rdmatrace fleet` lists them.

      - alert: RdmaJobStalled
        expr: rdmatrace_incidents_open{cause="stall", action!~"none|check_fabric|drain_node"} > 0
        labels: {severity: warning}
        annotations:
          summary: A job on {{ $labels.instance }} makes no progress
          description: This host may only be waiting. `rdmatrace fleet` names the rank that the others wait for.

      - alert: RdmaIncident
        expr: rdmatrace_incidents_open{cause!="stall", action!~"none|check_fabric|drain_node"} > 0
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.instance }} has {{ $labels.cause }}, which calls for {{ $labels.action }}'
          description: The cause may be on another host. `rdmatrace fleet` judges them together.

  - name: rdmatrace-agent
    rules:
      - alert: RdmatraceAgentDown
        expr: up{job="rdmatrace"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent at {{ $labels.instance }} is stopped, stuck or out of reach
          description: No fault of this node raises an alert meanwhile.

      - alert: RdmatraceAgentRestarting
        expr: changes(rdmatrace_agent_start_time_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The agent at {{ $labels.instance }} started {{ $value }} times in half an hour
          description: Its log says why it ends.

      - alert: RdmatraceNotRecording
        expr: rdmatrace_recording == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent at {{ $labels.instance }} cannot write to its folder
          description: Its disk is full or failing. Nothing is kept or shipped meanwhile.

      - alert: RdmatraceLosingEvents
        expr: increase(rdmatrace_events_lost_total{where="kernel"}[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: The agent at {{ $labels.instance }} lost events
          description: They came faster than it could read them. Routine events are dropped before errors.

      # By the host's own clock, and from the start for an agent that has never shipped.
      - alert: RdmatraceNotShipping
        expr: |
          rdmatrace_agent_last_update_timestamp_seconds - rdmatrace_ship_last_success_timestamp_seconds > 900
            and rdmatrace_agent_last_update_timestamp_seconds - rdmatrace_agent_start_time_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: The agent at {{ $labels.instance }} has shipped nothing for 15 minutes
          description: Its log has the store's answer. The events wait in its folder, for as long as they fit.

      - alert: RdmatraceEventsNotShipped
        expr: increase(rdmatrace_ship_gaps_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The agent at {{ $labels.instance }} dropped events that the store did not have
          description: Raise `keep`, so that its folder outlasts an outage of the store.

      - alert: RdmatraceHookFailing
        expr: increase(rdmatrace_hook_runs_total{result="failed"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The hook of the agent at {{ $labels.instance }} failed
          description: An incident may not have been passed on. The agent's log has the hook's output.
