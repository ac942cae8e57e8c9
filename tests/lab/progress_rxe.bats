#!/usr/bin/env bats
# lab: 6.12
# Stalls, ranks and `jobs`, on Soft-RoCE.
# shellcheck disable=SC2016 # quoted text is for the guest, or for jq

load progress

setup_file() {
	export DEVICE=rxe0 GID=1
	lab_boot
	guest rxe_up
	record_start main.rdt
}

@test "each kind of stall is told apart, and unsignalled or lazily polled sends are none" {
	expect_each_kind_of_stall
}

expect_jobs_shows_the_hang() {
	guest -t 200 'rdmatrace jobs --json >jobs.json'
	holds "$(<"$OUT/jobs.json")" '.job == "4242" and .world_size == 2 and
		(.ranks | map([.rank, .activity, .peers, .packets_per_s])) ==
			[[0, "polling", ["rank 1"], 0], [1, "stopped", ["rank 0"], 0]] and
		(.ranks[0] | .idle_ms > 3000 and (.stalls | map([.stall, .peer_rank])) == [["waiting", 1]]) and
		.holdups[0].culprit_pid == .ranks[1].pid'
}

@test "a stopped rank is named, also by a command that starts during the hang" {
	expect_stopped_rank_is_named expect_jobs_shows_the_hang
}

@test "a process that ends between two reports still has its traffic told" {
	start_ranks
	# Reports are 5 s apart. The ranks end midway, however long the latest takes to read.
	guest 'last=$(rdmatrace dump --json -f "event=traffic and pid=$(<rank1)" main.rdt | jq -s ".[-1].uptime")
		sleep "$(awk -v last="$last" "{ print 5 - (\$1 - last + 2.5) % 5 }" /proc/uptime)"
		kill -KILL $(cat rank0 rank1)'
	await -t 30 "pid=$(<"$OUT/rank1") and (event=traffic or event=proc.exit)" \
		'.[-2:] | map(.event) == ["proc.exit", "traffic"] and .[1].packets > 0 and
			.[1].rank == 1 and .[1].interval_ms >= 900 and .[1].window_ms < 3000'
}
