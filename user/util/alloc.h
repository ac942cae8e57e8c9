/* Allocation that cannot fail, and growable arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))

/* These end the program when memory runs out. xcalloc() zeroes; xstrdup() passes NULL through. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
/* For what is made and freed all the time: glibc's calloc() passes its thread's cache by. */
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text);
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Copies as much of @text as fits, and terminates it. */
void copy_text(char *to, size_t size, const char *text);

/* A zeroed VEC is empty. vec_push() returns the new, zeroed element and may move the others. */
#define VEC(type)                \
	struct {                 \
		type *at;        \
		size_t len, cap; \
	}
#define vec_push(v)                                                               \
	((v)->at = vec_make_room((v)->at, (v)->len, &(v)->cap, sizeof(*(v)->at)), \
	 &(v)->at[(v)->len++])
#define vec_append(v, value)                           \
	do {                                           \
		__typeof__(*(v)->at) value_ = (value); \
		*vec_push(v) = value_;                 \
	} while (0)
#define vec_for_each(item, v)                                                               \
	for (__typeof__(*(v)->at) *(item) = (v)->at; (item) && (item) < (v)->at + (v)->len; \
	     (item)++)
#define vec_sort(v, compare) \
	((v)->len ? qsort((v)->at, (v)->len, sizeof(*(v)->at), compare) : (void)0)
#define vec_free(v) (free((v)->at), memset((v), 0, sizeof(*(v))))

void *vec_grow(void *at, size_t *cap, size_t size) __attribute__((returns_nonnull));

static inline __attribute__((returns_nonnull)) void *vec_make_room(void *at, size_t len,
								   size_t *cap, size_t size)
{
	if (!at || len == *cap)
		at = vec_grow(at, cap, size);
	memset((char *)at + len * size, 0, size);
	return at;
}

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
