#include "workspace/reply.h"

enum { ARRAY_ALIGNMENT = 8 };

static void set_field(oxl_reply *reply, json_t **object, const char *name, json_t *value) {
  if (!*object) *object = json_object();
  if (json_object_set_new(*object, name, value)) reply->failed = true;
}

void oxl_reply_set(oxl_reply *reply, const char *name, json_t *value) {
  set_field(reply, &reply->fields, name, value);
}

void oxl_reply_merge(oxl_reply *reply, json_t *fields) {
  if (!reply->fields) reply->fields = json_object();
  if (json_object_update_new(reply->fields, fields)) reply->failed = true;
}

static void pad(oxl_text *text) {
  oxl_text_append(text, "        ", -text->size % ARRAY_ALIGNMENT);
}

void oxl_reply_add_array(oxl_reply *reply, const char *name, oxl_dtype dtype, const void *items,
                         size_t count) {
  pad(&reply->binary);
  set_field(
      reply, &reply->arrays, name,
      json_pack("[sII]", oxl_dtype_name(dtype), (json_int_t)reply->binary.size, (json_int_t)count));
  oxl_text_append(&reply->binary, items, count * oxl_dtype_size(dtype));
  reply->failed |= reply->binary.failed;
}

void oxl_reply_set_error(oxl_reply *reply, const char *message) {
  oxl_reply_free(reply);
  oxl_reply_set(reply, "error", oxl_json_text(message));
}

void oxl_reply_encode(const oxl_reply *reply, oxl_text *out) {
  uint32_t header[2] = {OXL_REPLY_VERSION};
  oxl_text_append(out, header, sizeof header);
  json_t *whole = json_pack("{s:O*, s:O*}", "fields", reply->fields, "arrays", reply->arrays);
  oxl_json_dump(whole, out);
  if (reply->failed) out->failed = true;
  json_decref(whole);
  pad(out);
  if (out->failed) return;
  header[1] = (uint32_t)(out->size - sizeof header);
  memcpy(out->data, header, sizeof header);
  oxl_text_append(out, reply->binary.data, reply->binary.size);
}

void oxl_reply_free(oxl_reply *reply) {
  json_decref(reply->fields);
  json_decref(reply->arrays);
  oxl_text_free(&reply->binary);
  *reply = (oxl_reply){0};
}

int32_t oxl_strings_end(oxl_string_table *table) {
  if (table->bytes.size > INT32_MAX || !OXL_PUSH(&table->ends, (int32_t)table->bytes.size))
    table->bytes.failed = true;
  return (int32_t)table->ends.count - 1;
}

int32_t oxl_strings_add(oxl_string_table *table, const char *text) {
  if (text) oxl_text_append(&table->bytes, text, strlen(text));
  return oxl_strings_end(table);
}

int32_t oxl_strings_share(oxl_string_table *table, const char *text) {
  const int32_t *known = oxl_map_get_name(&table->shared, text);
  if (known) return *known;
  int32_t number = oxl_strings_add(table, text);
  const char *key = oxl_arena_text(&table->arena, text);
  int32_t *kept = oxl_arena_copy(&table->arena, &number, sizeof number);
  if (!key || !kept || !oxl_map_put_name(&table->shared, key, kept)) table->bytes.failed = true;
  return number;
}

void oxl_reply_take_strings(oxl_reply *reply, oxl_string_table *table) {
  reply->failed |= table->bytes.failed;
  oxl_reply_add_array(reply, "text", OXL_U8, table->bytes.data, table->bytes.size);
  oxl_reply_add_array(reply, "textEnds", OXL_I32, table->ends.items, table->ends.count);
  oxl_strings_free(table);
}

void oxl_strings_free(oxl_string_table *table) {
  oxl_text_free(&table->bytes);
  oxl_free(table->ends.items);
  oxl_map_free(&table->shared);
  oxl_arena_free(&table->arena);
  *table = (oxl_string_table){0};
}
