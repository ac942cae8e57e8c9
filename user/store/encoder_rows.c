/* Adds an event to the columns. This is most of what recording costs. */
#include <sys/param.h>

#include "store/encoder_state.h"
#include "util/varint.h"

/* The columns are given room for so many events at once, which spares each value a check. */
#define EVENTS_AHEAD 32
#define ROOM_AHEAD ((size_t)EVENTS_AHEAD * VARINT_MAX_SIZE)

static size_t cache_index(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS);
}

/* With their NULs, the keys are the chunk's section of strings. */
static void look_up_text(struct draft *d, struct recent_text *recent, const char *text)
{
	bool added;

	recent->address = text;
	recent->number = dictionary_number(&d->strings, text, strlen(text) + 1, &added);
	recent->offset = d->strings.offsets.at[recent->number];
}

/* A text mostly comes from the address that it last came from, but that may now hold another. */
static inline uint32_t text_number(struct draft *d, const char *text)
{
	struct recent_text *recent = &d->recent_texts[cache_index((uintptr_t)text)];

	if (recent->address != text || strcmp(text, d->strings.keys.data + recent->offset) != 0)
		look_up_text(d, recent, text);
	return recent->number;
}

static void define_shape(struct draft *d, const struct shape *shape)
{
	if (shape->kind != EV_NONE) {
		if (!d->kind_numbers[shape->kind]) {
			vec_append(&d->used_kinds, shape->kind);
			d->kind_numbers[shape->kind] = d->used_kinds.len;
		}
		d->highest_level[shape->kind] = MAX(d->highest_level[shape->kind], shape->level);
	}
	varint_add(&d->shape_bytes, shape->kind == EV_NONE ? 0 : d->kind_numbers[shape->kind]);
	varint_add(&d->shape_bytes, shape->level);
	for_each_field(field, shape) {
		if (!d->columns[field].number) {
			vec_append(&d->used_fields, field);
			d->columns[field].number = d->used_fields.len;
			buffer_reserve(&d->columns[field].bytes, ROOM_AHEAD);
		}
		varint_add(&d->shape_bytes, d->columns[field].number);
	}
	varint_add(&d->shape_bytes, 0);
}

static void add_counters(struct draft *d, struct buffer *column, const struct counter *counters)
{
	size_t count = 0, before = column->len;

	while (counters[count].name)
		count++;
	varint_add(column, count);
	for (size_t i = 0; i < count; i++) {
		varint_add(column, text_number(d, counters[i].name));
		varint_add_signed(column, counters[i].increase);
	}
	d->column_bytes += column->len - before; /* they can be any number */
}

static inline void add_difference(struct column *column, uint64_t number)
{
	uint64_t difference = number - column->previous;

	column->previous = number;
	varint_put(&column->bytes, zigzag(difference));
}

static void list_fields(struct field_list *list, const struct shape *shape)
{
	size_t count = 0;

	for (enum encoding encoding = 0; encoding < ARRAY_SIZE(list->ends); encoding++) {
		for_each_field(field, shape)
			if (encoding_of(field) == encoding)
				list->fields[count++] = field;
		list->ends[encoding] = count;
	}
}

static void look_up_shape(struct draft *d, struct recent_shape *recent, const struct shape *shape)
{
	bool added;

	recent->shape = *shape;
	recent->number = 1 + dictionary_number(&d->shapes, shape, sizeof(*shape), &added);
	if (added) {
		define_shape(d, shape);
		list_fields(vec_push(&d->field_lists), shape);
	}
}

static inline const struct field_list *add_shape(struct draft *d, const struct shape *shape)
{
	uint64_t sum = shape->kind, differences;

	for (size_t word = 0; word < FIELD_SET_WORDS; word++)
		sum += shape->present.words[word];

	struct recent_shape *recent = &d->recent_shapes[cache_index(sum)];

	differences = (recent->shape.kind ^ shape->kind) | (recent->shape.level ^ shape->level);
	for (size_t word = 0; word < FIELD_SET_WORDS; word++)
		differences |= recent->shape.present.words[word] ^ shape->present.words[word];
	if (differences || !recent->number)
		look_up_shape(d, recent, shape);
	varint_add(&d->shape_column, recent->number - 1);
	return &d->field_lists.at[recent->number - 1];
}

static void add_own_row(struct draft *d, const struct shape *shape, const struct event *event)
{
	const struct field_list *listed = add_shape(d, shape);
	const uint8_t *field = listed->fields;
	const union value *values = event->values;

	for (const uint8_t *end = listed->fields + listed->ends[ENCODING_NUMBER]; field < end;
	     field++)
		add_difference(&d->columns[*field], values[*field].number);
	for (const uint8_t *end = listed->fields + listed->ends[ENCODING_TEXT]; field < end;
	     field++)
		varint_put(&d->columns[*field].bytes, text_number(d, values[*field].text));
	for (const uint8_t *end = listed->fields + listed->ends[ENCODING_COUNTERS]; field < end;
	     field++)
		add_counters(d, &d->columns[*field].bytes, values[*field].counters);
	for (const uint8_t *end = listed->fields + listed->ends[ENCODING_CLOCK]; field < end;
	     field++)
		add_difference(&d->columns[*field], (uint64_t)values[*field].number - event->time);
}

_Static_assert(LAST_IDENTITY_FIELD < 64, "an identity's fields are all in one word");

/* Visits the numbers of the bits that are set. */
#define for_each_bit(bit, word)                                                               \
	for (uint64_t left_ = (word), (bit); left_ && ((bit) = __builtin_ctzll(left_), true); \
	     left_ &= left_ - 1)

static void add_identity(struct encoder *encoder, uint64_t present, const struct event *event)
{
	uint64_t texts = present & encoder->identity_texts, numbers = present ^ texts;
	uint64_t key[1 + IDENTITY_FIELD_COUNT], *end = key;
	struct draft *d = &encoder->draft;
	bool added;

	*end++ = present;
	for_each_bit(field, numbers)
		*end++ = event->values[field].number;
	for_each_bit(field, texts)
		*end++ = text_number(d, event->values[field].text);

	size_t size = (end - key) * sizeof(*key);

	/* A QP's events often come one after the other. */
	if (dictionary_ends_with(&d->identities, key, size)) {
		varint_add(&d->identity_column, 1);
		return;
	}

	uint32_t number = dictionary_number(&d->identities, key, size, &added);

	varint_add(&d->identity_column, added ? 0 : d->identities.count - number);
	if (!added)
		return;
	add_shape(d, &(struct shape){ .present = { { present } }, .kind = EV_NONE });
	end = key + 1;
	for_each_bit(field, numbers)
		add_difference(&d->columns[field], *end++);
	for_each_bit(field, texts)
		varint_put(&d->columns[field].bytes, *end++);
}

/* An event adds at most one value to a column. */
static void make_room(struct draft *d)
{
	d->column_bytes = 0;
	vec_for_each(field, &d->used_fields) {
		buffer_reserve(&d->columns[*field].bytes, ROOM_AHEAD);
		d->column_bytes += d->columns[*field].bytes.len;
	}
}

void encoder_add(struct encoder *encoder, const struct event *event)
{
	uint64_t identity = event->present.words[0] & encoder->identity_fields;
	struct shape own = { event->present, event->kind, event->level };
	struct draft *d = &encoder->draft;

	own.present.words[0] &= ~identity;
	field_set_remove(&own.present, F_T); /* readers work it out */

	if (d->event_count % EVENTS_AHEAD == 0)
		make_room(d);
	if (!d->event_count++)
		d->first_time = d->last_time = event->time;
	varint_add(&d->times, event->time - d->last_time);
	d->last_time = event->time;
	if (event_has(event, F_TS)) {
		d->lowest_ts = MIN(d->lowest_ts, event->values[F_TS].number);
		d->highest_ts = MAX(d->highest_ts, event->values[F_TS].number);
	}
	add_identity(encoder, identity, event);
	add_own_row(d, &own, event);
}
