#!/usr/bin/env bats
# lab: 6.12
# The recorder under storms, beside others, with stalled readers, and when the power goes.
# shellcheck disable=SC2016 # quoted text is for the guest, or for jq

bats_require_minimum_version 1.5.0
load churn

FEW='--disable device,verb_errors,async,cm,cm_messages,health,pci,fw_commands,hw_events,devx,cq_ring'
RING_LOSS='event=trace.lost and message=*faster*'
# The lab's ring takes about 22,000 moves of a QP, and then 6,000 failed ones.
OVERFLOW=24000

bpf_objects() {
	guest 'for type in prog map link; do bpftool $type show; done | grep -c "^[0-9]" || true'
}

setup_file() {
	lab_boot --nic
	guest 'rxe_up; modprobe mlx5_core'
	bpf_objects >"$OUT/bpf-before"
	record_start main.rdt
}

teardown_file() {
	lab_halt
}

setup() {
	mark
}

@test "in a storm that overflows the ring, written and lost add up to what was produced" {
	guest -t 600 <<-EOF
		kill -STOP \$(<main.rdt.pid)
		provoke storm -d rxe0 --count $OVERFLOW >/dev/null
		provoke churn -d rxe0 --threads 2 --count 100 >/dev/null &
		kill -CONT \$(<main.rdt.pid)
		wait \$!
	EOF
	await -t 120 "(comm=provoke and event=qp.* and not event=qp.existing) or ($RING_LOSS)" \
		"any(.window_ms > 0) and (map(.count // 1) | add) == $OVERFLOW + 2 + 200 * 5"
}

@test "routine events leave room for a first error, and errors for a health event" {
	guest -t 600 <<-EOF
		kill -STOP \$(<main.rdt.pid)
		provoke storm -d rxe0 --count $OVERFLOW >/dev/null
		provoke remote-access -d rxe0 >error.out
		provoke bad-port -d rxe0 --count 10000 >/dev/null
		fault syndrome 0x10 0x1234
		wait_until -t 90 eval 'sleep 0.3; devlink health show | grep -q "state error"'
		kill -CONT \$(<main.rdt.pid)
		fault heal
	EOF
	expect -t 120 'event=health.syndrome' '{synd: 16, via: "probe"}'
	expect "event=cq.error and level=error and qpn=$(told error.out .status .qpn)" '{wc_status: "REM_ACCESS_ERR"}'
	expect "event=qp.state and to=ERR and $(qp_of error.out requester)" '{comm: "provoke"}'
	expect_none "event=qp.create and $(qp_of error.out requester)"
	await 'event=verb.error' 'length > 1000 and length < 10000'
	await "$RING_LOSS"
}

@test "64 threads churn QPs: every create has its destroy and the right owner" {
	churn_in_64_threads 15 brief
	expect_whole_lives 15 brief
}

@test "a full table of the probes is reported, and tracing goes on once there is room" {
	guest <<-'EOF'
		# fill MAP: no task has such an address. An update fails if a call in flight has a place.
		fill() {
			local id key value size tries=0
			read -r id key value size < <(bpftool map show name "$1" | xargs |
				sed -E 's/^([0-9]+):.* key ([0-9]+)B value ([0-9]+)B max_entries ([0-9]+).*/\1 \2 \3 \4/')
			awk -v id=$id -v key=$key -v value=$value -v size=$size '
				function zeroes(count, text) { while (count--) text = text " 0"; return text }
				BEGIN { tail = zeroes(key - 2); rest = zeroes(value - 1)
					for (i = 0; i < size; i++) print "map update id", id, "key", i % 256, int(i / 256) tail, "value 1" rest }' >/tmp/fill
			until bpftool batch file /tmp/fill >/dev/null; do ((++tries < 5)); done
		}
		# The slots stay taken, so the later tests run on the hash behind them.
		fill call_slots
		fill calls
		provoke idle -d rxe0 >full.out
		sed '200q; s/update/delete/; s/ value.*//' /tmp/fill | head -n 199 | bpftool batch file - >/dev/null
		provoke idle -d rxe0 >room.out
	EOF
	await -t 60 'event=trace.lost and message=*table*' 'map(.count) | add >= 8'
	await "event=qp.create and pid=$(told room.out .role .pid)" 'length == 2'
	expect_none "event=qp.create and pid=$(told full.out .role .pid)"
}

@test "a second recorder is refused the first one's file" {
	run guest "rdmatrace record $FEW -o main.rdt -d 1"
	[[ $status == 2 && $output == *"error: process $(<"$OUT/main.rdt.pid") is still writing main.rdt"* ]]
	[[ ! -e $OUT/main.rdt.old ]]
}

# Only 6.1 can be made to skip one, as rxe.bats does. Here the count is changed in a copy.
@test "two recorders at once see the same, and probes that the kernel skipped are reported" {
	guest <<-EOF
		profile=/sys/kernel/tracing/kprobe_profile
		touch /tmp/profile
		unshare -m sh -c "mount --bind /tmp/profile \$profile; exec rdmatrace record $FEW -o second.rdt" 2>second.err &
		wait_until -t 90 grep -q 'recording to' second.err
		awk '{ print \$1, \$2, (\$1 ~ /^entry/ && !seen[\$1]++) * 7 }' \$profile >/tmp/profile
		provoke rnr -d rxe0 >both.out
		kill \$!; wait \$!
		provoke idle -d rxe0 >after.out
	EOF
	await "event=qp.destroy and pid=$(told after.out .role .pid)" 'length == 2'
	local filter story='map([.event, .qpn, .to, .wc_status])'
	filter="pid=$(told both.out .role .pid) and (event=qp.[cd]* or event=qp.state or level=error)"
	RECORDING=second.rdt await -t 0 "$filter" "length > 10 and ($story | sort) == $(events "$filter" | jq -c "$story | sort")"
	RECORDING=second.rdt expect -t 0 'event=trace.lost' '{probe: "qp", count: 7}'
}

@test "events keep their times while the count of skipped probes is slow to read" {
	guest <<-EOF
		profile=/sys/kernel/tracing/kprobe_profile
		mkfifo /tmp/slow
		unshare -m rdmatrace record $FEW -o slow.rdt 2>slow.err & recorder=\$!
		wait_until -t 90 grep -q 'recording to' slow.err
		nsenter -m -t \$recorder mount --bind /tmp/slow \$profile
		provoke idle -d rxe0 >/dev/null
		exec 7>/tmp/slow # returns once the recorder is reading
		nsenter -m -t \$recorder umount -l \$profile
		provoke idle -d rxe0 >meanwhile.out
		sleep 0.5
		awk '{ print \$1, \$2, (\$1 ~ /^entry/ && !seen[\$1]++) * 7 }' \$profile >&7
		exec 7>&-
		kill \$recorder; wait \$recorder
	EOF
	local filter
	filter="event=qp.create and pid=$(told meanwhile.out .role .pid)"
	await "$filter" 'length == 2'
	RECORDING=slow.rdt expect -t 0 'event=trace.lost and probe=qp' '{count: 7}'
	RECORDING=slow.rdt await -t 0 "$filter" \
		"length == 2 and (.[0].uptime - $(events "$filter" | jq '.[0].uptime') | fabs) < 0.25"
}

@test "a stalled reader of watch is told what it missed, and still gets the errors" {
	guest -t 600 <<-EOF
		mkfifo /tmp/stalls
		(exec </tmp/stalls; until [[ -e released ]]; do sleep 0.3; done; cat >/tmp/watched) & reader=\$!
		rdmatrace watch --json $FEW,rxe -f 'event=qp.[cd]* or event=qp.state or event=verb.error' \\
			>/tmp/stalls 2>watch.err & watch=\$!
		wait_until -t 90 grep -q watching watch.err
		provoke storm -d rxe0 --count 15000 >/dev/null
		provoke bad-modify -d rxe0 >/dev/null
		# Until it has taken all that from the kernel, and so hardly runs.
		ran() { cut -d ' ' -f 1 /proc/\$watch/schedstat; }
		is_idle() { local before=\$(ran); sleep 1; ((\$(ran) - before < 100000000)); }
		wait_until -t 90 is_idle
		touch released
		wait_until -t 90 grep -qs verb.error /tmp/watched
		kill \$watch; wait \$watch; wait \$reader
		cp /tmp/watched .
	EOF
	# The failing program makes four events.
	RECORDING=watched await -t 0 'comm=provoke or message=*reader*' \
		'any(.event == "trace.lost") and (map(.count // 1) | add) == 15000 + 2 + 4'
}

@test "Ctrl-C ends watch and record though their readers have stalled, and they say so" {
	guest -t 300 <<-EOF
		cd /tmp; mkfifo a b c; exec 4<>a 5<>b 6<>c
		set -m # or else they would ignore SIGINT
		rdmatrace watch $FEW >a 2>a.err & a=\$!
		rdmatrace watch $FEW >b 2>&1 & b=\$!
		rdmatrace record $FEW -o - >c 2>c.err & c=\$!
		wait_until -t 200 grep -q watching a.err
		wait_until -t 200 grep -q 'recording to' c.err
		grep -qm1 watching <&5
		for pipe in a b c; do dd if=/dev/zero of=\$pipe bs=4096 oflag=nonblock 2>/dev/null || true; done
		provoke idle -d rxe0 >/dev/null
		kill -INT \$a \$b \$c
		for pid in \$a \$b \$c; do wait \$pid && echo 0 || echo \$?; done >/out/statuses
		cp a.err c.err /out
	EOF
	[[ $(xargs <"$OUT/statuses") == '0 2 2' ]]
	grep -qE 'the reader has stalled, so the last 1[0-9] lines are not printed' "$OUT/a.err"
	grep -q 'cannot write to -: it has stalled' "$OUT/c.err"
}

@test "after a clean exit nothing of ours is defined, attached or running" {
	record_stop main.rdt
	guest <<-'EOF'
		wait_until -t 90 eval '! pgrep -r D,R,S,T rdmatrace >/dev/null'
		[[ -z $(</sys/kernel/tracing/kprobe_events) && -z $(</sys/kernel/debug/kprobes/list) ]]
	EOF
	local deadline=$((SECONDS + 90))
	until [[ $(bpf_objects) == "$(<"$OUT/bpf-before")" ]]; do ((SECONDS < deadline)); done
}

# from_disk: what a machine that booted now would find on the guest's disk, in $OUT/found.
from_disk() {
	local PATH=$PATH:/usr/sbin
	rm -rf "$OUT/found" && mkdir "$OUT/found" && cp "$OUT/disk" "$OUT/disk.copy"
	e2fsck -y -E journal_only "$OUT/disk.copy" &>"$OUT/fsck" || true
	debugfs -R "rdump /file.rdt /flight $OUT/found" "$OUT/disk.copy" &>>"$OUT/fsck"
}

# on_disk FILTER: whether both recordings there have such an event.
on_disk() {
	local name
	for name in file.rdt flight; do
		RECORDING=found/$name events "$1" | jq -e 'length > 0' >/dev/null || return
	done
}

await_on_disk() {
	local deadline=$((SECONDS + 120))
	until from_disk && on_disk "$1"; do
		((SECONDS < deadline))
		sleep 0.5
	done
}

# It is the last, since it ends the guest.
@test "a power cut in mid-write leaves the errors, and all but the last seconds" {
	/usr/sbin/mkfs.ext4 -q "$OUT/disk" 16M
	guest -t 300 <<-EOF
		# The kernel by itself now writes nothing back.
		echo 0 >/proc/sys/vm/dirty_writeback_centisecs
		modprobe -a loop ext4 crc32c_generic
		mount -o loop,commit=3600 disk /mnt
		rdmatrace record $FEW -o /mnt/file.rdt 2>file.err &
		rdmatrace record $FEW --keep 4M -o /mnt/flight 2>flight.err &
		wait_until -t 200 grep -q 'recording to' file.err
		wait_until -t 200 grep -q 'recording to' flight.err
		provoke remote-access -d rxe0 >/dev/null
	EOF
	await_on_disk wc_status=REM_ACCESS_ERR
	guest 'while provoke churn -d rxe0 --count 20; do sleep 0.3; done >cut.out &
		wait_until grep -q churn cut.out'
	local routine name qemu
	routine="event=proc.exit and pid=$(told cut.out .qps .pid)"
	await_on_disk "$routine"
	qemu=$(pgrep -f "^qemu-system.*path=$OUT/.lab/requests")
	kill -KILL "$qemu"
	"$LAB" stop "$OUT"

	from_disk
	on_disk wc_status=REM_ACCESS_ERR
	on_disk "$routine"
	for name in file.rdt flight; do
		run --separate-stderr "$RDMATRACE" dump "$OUT/found/$name"
		# shellcheck disable=SC2154 # set by run
		[[ $status == 0 && $stderr == *"warning: "*" is "@(incomplete|damaged)* ]]
		RECORDING=found/$name await -t 0 'event=qp.create and comm=provoke' \
			'map(.qpn) | . == [range(.[0]; .[0] + length)]'
	done
}
