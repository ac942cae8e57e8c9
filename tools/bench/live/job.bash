# The steps of the benchmarks of hangs, in a guest of a fabric. "lab exec" sources this.
# shellcheck shell=bash disable=SC2016 # quoted text is for eval

# start_recorder ARGUMENTS...
start_recorder() {
	mpi_agent_up
	rdmatrace "$@" 2>record.log &
	wait_until -t 300 grep -qs 'recording to' record.log
}

# start_job NCCL_FOLDER|- HOST,... OPTION...: until every rank has made its first step. UCX gets
# NCCL's default time-out, so a path that is cut raises no error for half a minute.
start_job() {
	local commas=${2//[^,]/}
	if [[ $1 == - ]]; then
		mpi_run "$2" -x UCX_RC_TIMEOUT=4s mpi_job "${@:3}"
	else
		nccl_run "$@"
	fi >job 2>job.log &
	wait_until -t 300 eval "((\$(grep -c running job) > ${#commas})) || ! kill -0 $!"
	kill -0 $! || { cat job.log >&2 && false; }
}

# Prints the time, once the rank of this guest has begun to misbehave.
trigger_fault() {
	touch /tmp/trigger
	echo "$EPOCHREALTIME"
}

stop_rank() {
	pkill -STOP -x "$1"
	echo "$EPOCHREALTIME"
}

# perftest RANK [SERVER]: sends for ever. Its server posts receives only as it polls.
perftest() {
	local gid=1
	((!LAB_FUNCTIONS)) || gid=3
	RANK=$1 WORLD_SIZE=2 SLURM_JOB_ID=$JOB ib_send_bw -F -x $gid -s 1024 -r 16 -t 4 -D 600 "${@:2}" \
		&>perftest.log &
	[[ $# -gt 1 ]] || wait_until eval 'ss -Hltn sport 18515 | grep -q .'
}

end_job() {
	local programs='mpirun|orted|mpi_job|ib_send_bw'
	pkill -KILL -x "$programs" || true
	wait_until -t 60 eval '! pgrep -r RSDT -x "$programs" >/dev/null'
	rm -f /tmp/trigger
}
