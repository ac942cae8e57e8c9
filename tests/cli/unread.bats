#!/usr/bin/env bats
# Inputs in their thousands, and those that cannot be read in full.
# shellcheck disable=SC2154 # run sets stderr

load common

HANG=$DATA/format-1/hang.rdt
LOG=$DATA/logs/nccl.log

@test "a low limit on open files leaves nothing unread" {
	mkdir hosts
	echo '{"ts":"2030-03-04T10:00:00Z","event":"async","level":"info"}' |
		rdmatrace export --format rdt -o one.rdt -
	# Each gets an origin of its own, or it would be a copy of the others.
	/usr/bin/python3 - <<-'EOF'
		import struct, zlib
		chunk = bytearray(open("one.rdt", "rb").read())
		for n in range(1000):
		    struct.pack_into("<q", chunk, 48, n)
		    struct.pack_into("<I", chunk, 8, zlib.crc32(chunk[12:88]))
		    open(f"hosts/{n}.rdt", "wb").write(chunk)
	EOF
	tar -cf hosts.tar hosts
	ulimit -n 256
	for inputs in hosts 'hosts/*' hosts.tar; do
		# shellcheck disable=SC2086
		exits 0 dump $inputs
		same "${#lines[@]} $stderr" '1000 '
	done
}

@test "a file that its recorder is still writing gets no warning" {
	head -c 9000 "$HANG" >live.rdt
	run /usr/bin/python3 -c 'import fcntl, subprocess
fcntl.lockf(held := open("live.rdt", "a"), fcntl.LOCK_EX)
subprocess.run("rdmatrace dump live.rdt >events", shell=True, check=True)'
	same "$status $output" '0 '
	exits 0 dump live.rdt
	same "$output" "$(<events)"
	contains "$stderr" 'it is incomplete'
}

@test "a piped recording goes to a temporary file that has no name" {
	mkdir spool
	TMPDIR=$PWD/spool exits 0 dump - < <(cat "$HANG")
	same "$output$(ls spool)" "$(rdmatrace dump "$HANG")"
	TMPDIR=$PWD/absent refuses "cannot be copied to $PWD/absent: No such file" dump - < <(cat "$HANG")
}

@test "among several inputs, one that is no log costs only itself" {
	touch empty && echo 'Dear diary' >prose
	exits 0 dump empty "$LOG" prose
	same "$output" "$(rdmatrace dump "$LOG")"
	contains "$stderr" 'warning: empty: it is empty'
	contains "$stderr" 'warning: prose: it is not a recording'
	refuses 'the inputs hold no recording and no log' dump empty prose
}

@test "a folder with nothing readable says what it passed over" {
	mkdir folder && cp /bin/true folder/program && ln -s "$LOG" folder/link && cp "$LOG" folder/notes.md
	refuses 'folder/program: it is not text' dump folder
	contains "$stderr" 'folder/link: it is a link'
	contains "$stderr" 'folder/notes.md: its name is that of source code, documentation'
}

@test "a zip's encrypted member is named, and the rest is read" {
	cp "$LOG" secret && cp "$DATA/logs/pci.log" plain
	zip -q -P word logs.zip secret && zip -q logs.zip plain
	exits 0 dump logs.zip
	same "${#lines[@]}" "$(rdmatrace dump plain | wc -l)"
	same "$stderr" 'rdmatrace: warning: logs.zip:secret: it is encrypted'
}

@test "xz with a huge window is given up when it has taken too much memory" {
	mkdir folder && cp "$LOG" folder
	# Compressing with such a window is slow, so only the block's header is made to ask for it.
	/usr/bin/python3 - <<-'EOF'
		import lzma, struct, zlib
		xz = bytearray(lzma.compress(b" " * (200 << 20), preset=0))
		xz[16] = 32
		struct.pack_into("<I", xz, 20, zlib.crc32(xz[12:20]))
		open("folder/a.xz", "wb").write(xz)
	EOF
	refuses 'a.xz: it needs over 160 MiB of memory' dump folder/a.xz
	exits 0 dump folder
	contains "$stderr" 'warning: folder/a.xz: it needs over 160 MiB'
	same "$output" "$(rdmatrace dump folder/nccl.log)"
}

@test "an export of what could not be read in full gives no all clear" {
	head -c 3000 "$HANG" >cut.rdt
	exits 0 export --format rdt --redact -o sent.rdt cut.rdt
	exits 0 postmortem --json sent.rdt
	holds "$output" '.all_clear == false and (.message | endswith("some events are missing.")) and
		any(.blind_spots[]; startswith("An unknown number of events was lost"))'
	contains "$(rdmatrace timeline sent.rdt | head -n 3 | xargs)" 'so this may be incomplete'
	holds "$(rdmatrace fleet --json sent.rdt)" 'any(.blind_spots[]; startswith("An unknown number"))'
	rdmatrace export --format rdt -o whole.rdt "$HANG"
	same "$(rdmatrace dump -f event=trace.lost whole.rdt)" ''
}
