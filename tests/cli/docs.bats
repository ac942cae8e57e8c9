#!/usr/bin/env bats
# The manual's links, and the pages that other files name.
# shellcheck disable=SC2016,SC2154 # quoted text is for sed; `run` sets output

load common

# anchors PAGE: as GitHub makes them of its headings.
anchors() {
	sed -nE 's/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

# links PAGE: their targets, as paths from the top of the tree, with any anchor.
links() {
	local link file
	grep -oP '\]\(\K(?!https?:)[^)]+' "$1" | while read -r link; do
		file=${link%%#*}
		echo "$(realpath -m --relative-to . "$(dirname "$1")/${file:-${1##*/}}")${link#"$file"}"
	done
}

# broken_links: of the pages of the tree that we are in.
broken_links() {
	local page link
	find ./*.md docs -name '*.md' | while read -r page; do
		for link in $(links "$page"); do
			[[ -e ${link%#*} ]] && { [[ $link != *#* ]] || anchors "${link%#*}" | grep -qxF -- "${link#*#}"; } ||
				echo "$page: $link"
		done
	done
}

@test "every link leads to a file, and to a heading that it has" {
	mkdir docs
	printf '%s\n' "# A job's end" '[a](docs/b.md#b) [b](docs/c.md) [c](#a-jobs-end)' >README.md
	printf '%s\n' '# B' '[d](../README.md#start)' >docs/b.md
	same "$(broken_links)" $'./README.md: docs/c.md\ndocs/b.md: README.md#start'
	cd "$ROOT"
	same "$(broken_links)" ''
}

@test "the README leads to every page" {
	cd "$ROOT"
	same "$(comm -23 <(find docs -type f | sort) <(links README.md | sed 's/#.*//' | sort -u))" ''
}

@test "every page that code or another file names is there" {
	local page pages
	cd "$ROOT"
	pages=$(grep -rIohP --exclude docs.bats '\bdocs/[\w/-]+\.(md|png)' ./*.md Makefile bpf deploy man tests tools user | sort -u)
	contains "$pages" docs/reference/format.md
	for page in $pages; do
		ls "$page"
	done
}

@test "the page of events is what make docs writes" {
	same "$(<"$ROOT/docs/reference/events.md")" "$(rdmatrace schema --format markdown)"
}

@test "the first example of a failed job is the program's own output" {
	cp "$DATA/scenes/peer-link-falls-in-logs/input-job.log" train.log
	cp "$DATA/scenes/peer-link-falls-in-logs/input-node-b.log" node-b.log
	exits 1 postmortem train.log node-b.log
	example=$(sed -n '/^    \$ rdmatrace postmortem train.log/,/^    \.\.\./p' "$ROOT/docs/job-failed.md" | sed '1d; $d; s/^    //')
	contains "$example" 'First cause'
	contains "$output" "$example"
}
