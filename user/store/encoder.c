#include "store/encoder.h"

#include "store/encoder_state.h"
#include "util/varint.h"
#include "util/diag.h"

#define COMPRESSION_LEVEL 1
/* Keeps their dictionary in the processor's cache. */
#define TARGET_IDENTITIES 4096

/* The memory is kept for the next chunk. */
static void reset_draft(struct draft *d)
{
	dictionary_clear(&d->strings);
	dictionary_clear(&d->shapes);
	dictionary_clear(&d->identities);
	memset(d->recent_texts, 0, sizeof(d->recent_texts));
	memset(d->recent_shapes, 0, sizeof(d->recent_shapes));
	d->shape_bytes.len = d->times.len = d->shape_column.len = d->identity_column.len = 0;
	vec_for_each(field, &d->used_fields) {
		struct column *column = &d->columns[*field];

		column->bytes.len = column->previous = column->number = 0;
	}
	vec_for_each(kind, &d->used_kinds) {
		d->kind_numbers[*kind] = 0;
		d->highest_level[*kind] = LEVEL_INFO;
	}
	d->field_lists.len = d->used_fields.len = d->used_kinds.len = 0;
	d->event_count = d->column_bytes = 0;
	d->lowest_ts = INT64_MAX;
	d->highest_ts = INT64_MIN;
}

struct encoder *encoder_new(void)
{
	struct encoder *encoder = xcalloc(1, sizeof(*encoder));

	reset_draft(&encoder->draft);
	for (enum field field = FIRST_IDENTITY_FIELD; field <= LAST_IDENTITY_FIELD; field++) {
		encoder->identity_fields |= 1ULL << field;
		encoder->identity_texts |= (uint64_t)field_is_text(field) << field;
	}
	encoder->zstd = ZSTD_createCCtx();
	if (!encoder->zstd)
		die("out of memory");
	return encoder;
}

void encoder_free(struct encoder *encoder)
{
	struct draft *d = &encoder->draft;

	dictionary_free(&d->strings);
	dictionary_free(&d->shapes);
	dictionary_free(&d->identities);
	buffer_free(&d->shape_bytes);
	buffer_free(&d->times);
	buffer_free(&d->shape_column);
	buffer_free(&d->identity_column);
	for (enum field field = 0; field < FIELD_COUNT; field++)
		buffer_free(&d->columns[field].bytes);
	vec_free(&d->field_lists);
	vec_free(&d->used_fields);
	vec_free(&d->used_kinds);
	buffer_free(&encoder->scratch);
	ZSTD_freeCCtx(encoder->zstd);
	free(encoder);
}

size_t encoder_count(const struct encoder *encoder)
{
	return encoder->draft.event_count;
}

size_t encoder_size(const struct encoder *encoder)
{
	const struct draft *d = &encoder->draft;

	return d->column_bytes + d->strings.keys.len + d->shape_bytes.len + d->times.len +
	       d->identity_column.len + d->shape_column.len;
}

bool encoder_is_full(const struct encoder *encoder)
{
	return encoder_count(encoder) >= CHUNK_TARGET_EVENTS ||
	       encoder_size(encoder) >= CHUNK_TARGET_BYTES ||
	       encoder->draft.identities.count >= TARGET_IDENTITIES;
}

static void add_section(struct buffer *out, const struct buffer *section)
{
	varint_add(out, section->len);
	buffer_add(out, section->data, section->len);
}

static void assemble(const struct draft *d, struct buffer *raw)
{
	raw->len = 0;
	add_section(raw, &d->strings.keys);
	add_section(raw, &d->times);
	add_section(raw, &d->identity_column);
	add_section(raw, &d->shape_column);
	varint_add(raw, d->used_fields.len);
	vec_for_each(field, &d->used_fields) {
		string_add(raw, fields[*field].name);
		varint_add(raw, encoding_of(*field));
		add_section(raw, &d->columns[*field].bytes);
	}
	add_section(raw, &d->shape_bytes);
}

uint32_t encoder_seal(struct encoder *encoder, struct chunk_header header, struct buffer *out)
{
	struct draft *d = &encoder->draft;
	struct buffer *raw = &encoder->scratch;

	out->len = 0;
	buffer_add(out, &header, sizeof(header));
	vec_for_each(kind, &d->used_kinds) {
		string_add(out, kinds[*kind].name);
		varint_add(out, d->highest_level[*kind]);
	}
	header.kinds_size = out->len - sizeof(header);

	assemble(d, raw);

	size_t room = ZSTD_compressBound(raw->len);
	size_t stored = ZSTD_compressCCtx(encoder->zstd, buffer_reserve(out, room), room, raw->data,
					  raw->len, COMPRESSION_LEVEL);

	if (ZSTD_isError(stored))
		die("cannot compress: %s", ZSTD_getErrorName(stored));
	out->len += stored;

	memcpy(header.magic, CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
	header.version = FORMAT_VERSION;
	header.event_count = d->event_count;
	header.stored_size = stored;
	header.raw_size = raw->len;
	if (d->event_count) {
		header.first_time = d->first_time;
		header.last_time = d->last_time;
	}
	header.lowest_ts = d->lowest_ts;
	header.highest_ts = d->highest_ts;
	header.body_crc = chunk_body_crc(out->data + sizeof(header), chunk_body_size(&header));
	header.header_crc = chunk_header_crc(&header);
	memcpy(out->data, &header, sizeof(header));
	reset_draft(d);
	return header.header_crc;
}
