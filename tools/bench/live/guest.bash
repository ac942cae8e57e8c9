#!/bin/bash
# guest.bash FUNCTION [ARG...]: the live benchmarks' steps in a guest. Figures go to stdout.
set -euo pipefail
# shellcheck source=../../lab/guest/library.bash
source /lab/src/tools/lab/guest/library.bash

self=$(realpath "$0")
tracing=/sys/kernel/tracing
cgroup=/sys/fs/cgroup/tracer
cd /tmp

# Touching copies a file into the guest's memory, so that no side waits for the host's disk.
warm_up() {
	local program
	for program; do
		program=$(command -v "$program")
		{ echo "$program" && ldd "$program" | grep -o '/[^ ]*'; } | xargs realpath | xargs touch
	done
}

# Until the kernel has detached all, which it finishes after a tracer's exit.
settle() {
	wait_until -t 600 eval '! read -r _ </sys/kernel/debug/kprobes/list'
	sleep 2
}

# under TRACER FUNCTION [ARG...]: runs that function once the tracer's probes are live. A tracer
# is none, rdmatrace, or a script for bpftrace. What it saw goes to the file `seen`.
under() {
	rm -f seen figures
	case $1 in
	none) bash "$self" to_figures "${@:2}" ;;
	rdmatrace) rdmatrace record -o seen -- bash "$self" to_figures "${@:2}" ;;
	*) bpftrace -o seen -c "/bin/bash $self to_figures ${*:2}" "$1" ;;
	esac >&2
	cat figures
}

to_figures() {
	"$@" >figures
}

# seen_by TRACER FILTER PATTERN: how many such events, by a filter for ours and a pattern for theirs.
seen_by() {
	case $1 in
	none) echo 0 ;;
	rdmatrace) rdmatrace dump -f "$2" seen | wc -l ;;
	*) grep -c "$3" seen ;;
	esac
}

# The nanoseconds that all tasks have run, kernel threads and tracers included.
busy_time() {
	awk '$1 == "cpu0" { print $8 }' /proc/schedstat
}

probe_runs() {
	awk '{ runs += $2 } END { print runs + 0 }' $tracing/kprobe_profile
}

# Prints the nanoseconds that COUNT lives of a QP take, until the tracer has written them.
churn() {
	local before
	before=$(busy_time)
	provoke churn --count "$1" >/dev/null
	sleep 0.6
	echo $(($(busy_time) - before))
}

# qp_cost TRACER COUNT: prints that, and the events seen.
qp_cost() {
	# With its usual buffer, bpftrace would drop events on this one CPU.
	BPFTRACE_PERF_RB_PAGES=4096 under "$1" churn "$2"
	seen_by "$1" 'event=qp.* and comm=provoke' ' qp\..*provoke'
	settle
}

# Prints millions of messages a second, and how often probes ran.
write_messages() {
	local before perftest=(ib_write_bw -d rxe0 -x 1 -F -s 64 --cq-mod 1 -n "$1")
	before=$(probe_runs)
	"${perftest[@]}" >/dev/null &
	wait_until eval 'ss -ltn | grep -q :18515'
	"${perftest[@]}" 127.0.0.1 | awk '$1 == 64 { print $5 }'
	wait $!
	echo $(($(probe_runs) - before))
}

# message_rate TRACER COUNT
message_rate() {
	under "$1" write_messages "$2"
	settle
}

# Prints how often probes ran for COUNT successful writes, and how many there were.
completion_runs() {
	local before
	before=$(probe_runs)
	provoke ok --count "$1" >completions
	echo $(($(probe_runs) - before))
	grep -Po '"SUCCESS","count":\K\d+' completions
}

# Prints a bpftrace script for the kprobes that are defined now, and for our tracepoints.
same_hooks() {
	local name
	sed -E 's|:rdmatrace_[^/]*/|:floor/|' $tracing/kprobe_events >kprobes
	{
		awk '{ sub(/.*:/, "", $2); print ($1 ~ /^p/ ? "kprobe:" : "kretprobe:") $2 }' \
			$tracing/kprobe_events
		for name in $(bpftool link show | grep -Po "tp '\K[^']+"); do
			grep ":$name\$" $tracing/available_events | sed 's/^/tracepoint:/'
		done
	} | sed 's/.*/& { printf("& %s\\n", comm); }/'
}

copy_hooks() {
	under rdmatrace same_hooks >hooks.bt
	wc -l <hooks.bt
	settle
}

# Prints the nanoseconds that the kernel alone takes to define and arm the kprobes of copy_hooks.
arm_kprobes() {
	local before definitions
	definitions=$(<kprobes)
	echo 4 >$tracing/buffer_size_kb # or arming would allocate a large one
	before=$(busy_time)
	echo "$definitions" >>$tracing/kprobe_events
	echo 1 >$tracing/events/floor/enable
	echo $(($(busy_time) - before))
	wc -l </sys/kernel/debug/kprobes/list
	echo 0 >$tracing/events/floor/enable
	echo -:floor/ >>$tracing/kprobe_events
	settle
}

kernel_slab() {
	awk '$1 == "SUnreclaim:" { print $2 * 1024 }' /proc/meminfo
}

# Prints the busy time, the tracer's peak resident set, and all that it has taken of the machine. A
# cgroup counts its processes and BPF maps, but neither programs' files nor kprobes' pools.
note_start() {
	local files pools pids
	busy_time
	echo $$ >/sys/fs/cgroup/cgroup.procs
	provoke idle >/dev/null
	sleep 1
	awk '$1 == "VmHWM:" { print $2 * 1024 }' /proc/$PPID/status
	mapfile -t pids < <(sed 's|.*|/proc/&/smaps|' $cgroup/cgroup.procs)
	files=$(awk '/^[0-9a-f]+-/ { is_file = $6 ~ /^\// } is_file && $1 == "Pss:" { kib += $2 }
		END { print kib * 1024 }' "${pids[@]}")
	pools=$(($(kernel_slab) - $(<slab-before) - $(grep -Po '^slab_unreclaimable \K\d+' $cgroup/memory.stat)))
	echo $(($(<$cgroup/memory.peak) + files + (pools > 0 ? pools : 0)))
}

# start_up TRACER: prints the busy time at its start, those three, and the creations that it saw.
start_up() {
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $cgroup
	kernel_slab >slab-before
	(
		echo $BASHPID >$cgroup/cgroup.procs
		busy_time
		under "$1" note_start
	)
	seen_by "$1" 'event=qp.create and comm=provoke' '^kretprobe:ib_create_qp_user provoke'
	settle
	wait_until rmdir $cgroup
}

# start_recorder [OPTION...]
start_recorder() {
	rdmatrace record "$@" 2>recorder.err &
	echo $! >recorder.pid
	wait_until -t 300 grep -q 'recording to' recorder.err
}

# The nanoseconds that the threads of the recorder and of its helpers have run.
recorder_time() {
	local pid
	for pid in $(pgrep rdmatrace); do cat /proc/"$pid"/task/*/schedstat; done |
		awk '{ time += $1 } END { printf "%.0f\n", time }'
}

# idle SECONDS: prints the nanoseconds that the recorder ran, and from when to when.
idle() {
	local before from
	sleep 3
	before=$(recorder_time) from=$EPOCHREALTIME
	sleep "$1"
	echo $(($(recorder_time) - before)) "$from" "$EPOCHREALTIME"
}

# As much of a store as takes an insert.
take_insert() {
	local name value length=0
	while read -r name value && [[ $name != $'\r' ]]; do
		[[ $name != Content-Length: ]] || length=${value%$'\r'}
	done
	head -c "$length" >/dev/null
	printf 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n'
}

scrape() {
	curl -sf 127.0.0.1:9477/metrics
}

# start_agent DEVICES: in a cgroup, which counts its short-lived processes too. Prints those that are up.
start_agent() {
	local i
	for ((i = 2; i < $1; i += 2)); do
		ip link add "veth$i" up type veth peer name "veth$((i + 1))"
		ip link set "veth$((i + 1))" up
		rdma link add "rxe$i" type rxe netdev "veth$i"
		rdma link add "rxe$((i + 1))" type rxe netdev "veth$((i + 1))"
	done
	socat TCP-LISTEN:8123,bind=127.0.0.1,fork,reuseaddr "EXEC:bash $self take_insert" &>/dev/null &
	warm_up rdmatrace
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $cgroup
	(
		echo $BASHPID >$cgroup/cgroup.procs
		exec rdmatrace agent -o flight --metrics 127.0.0.1:9477 --ship clickhouse://127.0.0.1
	) &>recorder.err &
	wait_until -t 300 eval 'sleep 1; scrape >page'
	grep -c '^rdmatrace_device_up.* 1$' page
}

agent_time() {
	awk '$1 == "usage_usec" { printf "%.0f\n", $2 * 1000 }' $cgroup/cpu.stat
}

# agent_idle SCRAPES: prints the nanoseconds that it ran, from when to when, its proportional sets,
# and the cgroup's memory with the mapped files.
agent_idle() {
	local before from i pids
	before=$(agent_time) from=$EPOCHREALTIME
	for ((i = 0; i < $1; i++)); do
		sleep 15
		scrape >page
	done
	echo $(($(agent_time) - before)) "$from" "$EPOCHREALTIME"
	mapfile -t pids < <(sed 's|.*|/proc/&/smaps|' $cgroup/cgroup.procs)
	awk -v charged="$(<$cgroup/memory.current)" '/^[0-9a-f]+-/ { is_file = $6 ~ /^\// && $6 !~ /^\/dev/ }
		$1 == "Pss:" { all += $2; files += is_file * $2 }
		END { print all * 1024, charged + files * 1024 }' "${pids[@]}"
}

agent_inserts() {
	scrape | awk '$1 == "rdmatrace_ship_events_total" { print $2 }'
}

# start_busy_qps COUNT: under a recorder.
start_busy_qps() {
	provoke busy --count "$1" --wait-for go >busy.out 2>&1 &
	wait_until -t 880 grep -q connected busy.out
	start_recorder -o seen >/dev/null
	touch go
	sleep 5
}

# Prints the most receives that one report of their traffic has.
receives_seen() {
	rdmatrace dump --json -f 'event=traffic and comm=provoke' seen 2>/dev/null |
		jq -s 'map(.receives) | max // 0'
}

# The recorder must still have been listening. Prints the errors that it has of a failure now.
idle_recorder_sees() {
	provoke remote-access -d rxe0 >/dev/null
	sleep 2
	rdmatrace dump -f wc_status=REM_ACCESS_ERR flight 2>/dev/null | wc -l
}

"$@"
