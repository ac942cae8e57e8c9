/* A run of bytes that is read once: a file, standard input, or what an archive yields. */
#pragma once

#include <sys/stat.h>

#include "model/unread.h"
#include "util/buffer.h"

#define STREAM_PEEK_SIZE ((size_t)64 << 10)
/* Of a file's blocks. Small enough to stay in the processor's cache while it is searched. */
#define STREAM_BLOCK_SIZE ((size_t)128 << 10)

struct stream_origin {
	const char *name;   /* a path, "bundle.tar.xz:member" or "(standard input)" */
	int fd;		    /* of an uncompressed regular file, at offset 0; otherwise -1 */
	int64_t mtime;	    /* in nanoseconds since 1970, or 0 if unknown */
	bool named_by_user; /* false for the members of folders and bundles */
	/* As stream_read(). It is not called again after the end or a failure. */
	ssize_t (*next_block)(void *context, const char **bytes);
	void *context;
	struct unread_list *unread; /* may be NULL */
	const struct stat *file;    /* of the file that holds it; may be NULL */
};

struct stream {
	struct stream_origin origin;
	bool failed;  /* reading has met damage, which was reported then */
	off_t offset; /* how much the origin has given */

	struct buffer head;
	bool head_filled, head_read, ended;
};

struct stream *stream_new(const struct stream_origin *origin);
/* The first STREAM_PEEK_SIZE bytes or fewer, not consumed. They last as long as the stream. */
size_t stream_peek(struct stream *stream, const char **bytes);
/*
 * The next block, valid until the next call. Returns 0 at the end, or -EIO after reporting
 * damage; what came before it still counts.
 */
ssize_t stream_read(struct stream *stream, const char **bytes);
void stream_free(struct stream *stream);
/* Room to read STREAM_BLOCK_SIZE bytes of a file into. The caller frees it. */
char *stream_block_new(void);

/* Says that the stream, or a part of it, is not read. */
#define stream_report(stream, kind, ...) \
	unread_add((stream)->origin.unread, kind, (stream)->origin.name, __VA_ARGS__)
