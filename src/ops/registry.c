/* Finds the operator and the signature of a node. */
#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "ops/custom.h"
#include "ops/kit.h"

/* The build lists the files of families/ here, as FAMILIES(X). */
#include "op_families.h"

#define DECLARE(name) extern const oxl_family oxl_family_##name;
#define LIST(name) &oxl_family_##name,
FAMILIES(DECLARE)
static const oxl_family *const families[] = {FAMILIES(LIST)};

typedef struct {
  const char *name, *domain;
  const oxl_op *op;
  const oxl_signature *oldest, *newest;
} entry;

/* A fixed table, because a look-up has no way to report a failed allocation. */
enum { SLOTS = 1024 };
static entry table[SLOTS];
static pthread_once_t table_once = PTHREAD_ONCE_INIT;

static entry *find(const char *domain, const char *name) {
  uint32_t hash = 0;
  for (const char *at = name; *at; at++) hash = hash * 31 + (uint8_t)*at;
  for (;; hash++) {
    entry *e = &table[hash % SLOTS];
    if (!e->name || (!strcmp(e->name, name) && !strcmp(e->domain, domain))) return e;
  }
}

static entry *claim(const char *domain, const char *name) {
  entry *e = find(domain, name);
  e->name = name;
  e->domain = domain;
  return e;
}

const oxl_op *oxl_op_at(size_t index) {
  for (size_t i = 0; i < OXL_COUNT(families); index -= families[i++]->count)
    if (index < families[i]->count) return &families[i]->ops[index];
  return NULL;
}

static void fill_table(void) {
  for (size_t i = 0; i < oxl_signature_count; i++) {
    entry *e = claim(oxl_signatures[i].domain, oxl_signatures[i].name);
    if (!e->oldest) e->oldest = &oxl_signatures[i];
    e->newest = &oxl_signatures[i];
  }
  const oxl_op *op;
  for (size_t i = 0; (op = oxl_op_at(i)); i++) {
    entry *e = claim(op->domain ? op->domain : "", op->name);
    assert(!e->op && (e->oldest || op->signature) && op->attrs_size <= OXL_MAX_ATTRS_SIZE);
    e->op = op;
  }
}

const oxl_op *oxl_op_resolve(const oxl_node *node, const oxl_signature **signature) {
  pthread_once(&table_once, fill_table);
  const entry *e = find(node->domain, node->op_type);
  const oxl_signature *found = e->newest;
  while (found && found->since > node->opset) found = found == e->oldest ? NULL : found - 1;
  if (!found && e->op && e->op->signature && e->op->signature->since <= node->opset)
    found = e->op->signature;
  const oxl_op *custom = e->op || !node->opset ? NULL : oxl_custom_op(node->domain, node->op_type);
  *signature = custom ? custom->signature : found;
  return custom ? custom : found ? e->op : NULL;
}

const oxl_op *oxl_op_named(const char *domain, const char *name) {
  pthread_once(&table_once, fill_table);
  return find(domain, name)->op;
}

const oxl_op *oxl_op_find(const oxl_node *node) {
  const oxl_signature *signature;
  return oxl_op_resolve(node, &signature);
}

const oxl_signature *oxl_signature_find(const oxl_node *node) {
  const oxl_signature *signature;
  oxl_op_resolve(node, &signature);
  return signature;
}
