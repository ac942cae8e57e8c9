#include "input/file/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <poll.h>
#include <unistd.h>

#include "input/file/unwrap.h"
#include "util/diag.h"
#include "util/progress.h"

struct walk {
	struct unread_list *unread;
	int (*visit)(struct stream *stream, void *context);
	void *context;
	char *block;
};

struct file {
	struct walk *walk;
	struct stream_origin origin;
	struct unwrap unwrap;
	struct stat status;
	int fd;
};

static bool worth_retrying(const struct file *file)
{
	bool is_device = S_ISCHR(file->status.st_mode);

	/* Whoever shares a pipe with us may have made it non-blocking. */
	if (errno == EAGAIN && !is_device)
		return poll(&(struct pollfd){ file->fd, POLLIN }, 1, -1) > 0 || errno == EINTR;
	/* EPIPE is how /dev/kmsg says that it has overwritten records. */
	return errno == EINTR || (errno == EPIPE && is_device);
}

static ssize_t next_block(void *context, const char **bytes)
{
	struct file *file = context;
	char *block = file->walk->block;
	int64_t *done = &file->unwrap.bytes_read;
	ssize_t len;

	do {
		len = file->origin.fd >= 0 ? pread(file->fd, block, STREAM_BLOCK_SIZE, *done) :
					     read(file->fd, block, STREAM_BLOCK_SIZE);
	} while (len < 0 && worth_retrying(file));
	if (len < 0 && errno == EAGAIN)
		return 0;
	if (len < 0) {
		unread_add(file->walk->unread, *done ? UNREAD_DAMAGED : UNREAD_NOT_OPENED,
			   file->origin.name, "reading it failed: %m");
		return -EIO;
	}
	*done += len;
	/* Whoever pastes a log into the terminal is not waiting for us. */
	if (!S_ISCHR(file->status.st_mode))
		progress_show("reading", file->origin.name, *done,
			      S_ISREG(file->status.st_mode) ? file->status.st_size : 0);
	*bytes = block;
	return len;
}

static int walk_file(struct walk *walk, const char *name, int fd, bool named_by_user)
{
	struct file file = { walk, .unwrap = { walk->visit, walk->context }, .fd = fd };
	bool is_regular = !fstat(fd, &file.status) && S_ISREG(file.status.st_mode);
	const struct timespec *mtime = &file.status.st_mtim;

	file.origin = (struct stream_origin){
		.name = name,
		.fd = is_regular && !lseek(fd, 0, SEEK_CUR) ? fd : -1,
		.mtime = is_regular ? to_mtime(mtime->tv_sec, mtime->tv_nsec) : 0,
		.named_by_user = named_by_user,
		.next_block = next_block,
		.context = &file,
		.unread = walk->unread,
		.file = is_regular ? &file.status : NULL,
	};
	return unwrap_file(&file.unwrap, &file.origin);
}

static int walk_folder_member(struct walk *walk, const char *path)
{
	/* The flags hold even if it has become a link or a pipe since it was listed. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0) {
		unread_add(walk->unread, UNREAD_NOT_OPENED, path, "it cannot be opened: %m");
		return 0;
	}

	int error = walk_file(walk, path, fd, false);

	close(fd);
	return error;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int refuse_path(const char *path)
{
	int error = -errno;

	diag_print_error("cannot open %s: %m", path);
	return error;
}

static int walk_folder(struct walk *walk, const char *path)
{
	char *roots[] = { (char *)path, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	const FTSENT *entry;
	int error = 0;

	if (!tree)
		return refuse_path(path);
	while (!error && (entry = fts_read(tree))) {
		int type = entry->fts_info;

		if (type == FTS_F)
			error = walk_folder_member(walk, entry->fts_path);
		else if (type == FTS_DNR || type == FTS_ERR || type == FTS_NS)
			unread_add(walk->unread, UNREAD_NOT_OPENED, entry->fts_path,
				   "it cannot be opened: %s", strerror(entry->fts_errno));
		else if (type == FTS_SL || type == FTS_SLNONE || type == FTS_DEFAULT)
			unread_add(walk->unread, UNREAD_PASSED_OVER, entry->fts_path,
				   "it is a link, a pipe or a device, which is read only if named");
	}
	fts_close(tree);
	return error;
}

static int walk_path(struct walk *walk, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0)
		return refuse_path(path);

	mode_t mode = fstat(fd, &status) ? 0 : status.st_mode;

	/* /dev/kmsg has no end: take what it holds now. */
	if (S_ISCHR(mode) && !isatty(fd))
		fcntl(fd, F_SETFL, O_NONBLOCK);

	int error = S_ISDIR(mode) ? walk_folder(walk, path) : walk_file(walk, path, fd, true);

	close(fd);
	return error;
}

int walk_input(const char *path, struct unread_list *unread,
	       int (*visit)(struct stream *stream, void *context), void *context)
{
	struct walk walk = { unread, visit, context, stream_block_new() };
	int error = !strcmp(path, "-") ? walk_file(&walk, "(standard input)", STDIN_FILENO, true) :
					 walk_path(&walk, path);

	free(walk.block);
	return error;
}
