/* The broad sorts of operator, by which the page colours nodes and groups its palette. */
#ifndef OXL_WORKSPACE_CATEGORIES_H
#define OXL_WORKSPACE_CATEGORIES_H

#include "ops/op.h"

/* In the order of `categories` in web/src/core/scene.ts. */
typedef enum {
  OXL_CATEGORY_OTHER,
  OXL_CATEGORY_INPUT,
  OXL_CATEGORY_OUTPUT,
  OXL_CATEGORY_LAYER,
  OXL_CATEGORY_ACTIVATION,
  OXL_CATEGORY_POOLING,
  OXL_CATEGORY_NORMALIZATION,
  OXL_CATEGORY_ARITHMETIC,
  OXL_CATEGORY_SHAPE,
  OXL_CATEGORY_CONVERSION,
  OXL_CATEGORY_CONTROL
} oxl_category;

oxl_category oxl_category_of(const char *domain, const char *op_type);

typedef struct {
  const char *heading;
  oxl_category category;
  const char *leaders; /* The operators of ai.onnx that the palette puts first, between spaces. */
} oxl_topic_row;

extern const oxl_topic_row oxl_topics[OXL_TOPIC_COUNT];

#endif
