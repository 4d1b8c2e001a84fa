#include "base/dtype.h"

#include <string.h>
#include <strings.h>

typedef enum { OTHER, FLOAT, SIGNED, UNSIGNED } type_class;

typedef struct {
  const char *name;
  type_class class;
  int packed_bits;
  const char *brief, *alias;
} type_row;

static const type_row types[OXL_DTYPE_COUNT] = {
    [OXL_NO_DTYPE] = {"?", OTHER},
    [OXL_F32] = {"float32", FLOAT, .brief = "f32", "float"},
    [OXL_U8] = {"uint8", UNSIGNED, .brief = "u8"},
    [OXL_I8] = {"int8", SIGNED, .brief = "i8"},
    [OXL_U16] = {"uint16", UNSIGNED, .brief = "u16"},
    [OXL_I16] = {"int16", SIGNED, .brief = "i16"},
    [OXL_I32] = {"int32", SIGNED, .brief = "i32"},
    [OXL_I64] = {"int64", SIGNED, .brief = "i64"},
    [OXL_STRING] = {"string", OTHER},
    [OXL_BOOL] = {"bool", OTHER},
    [OXL_F16] = {"float16", FLOAT, .brief = "f16", "half"},
    [OXL_F64] = {"float64", FLOAT, .brief = "f64", "double"},
    [OXL_U32] = {"uint32", UNSIGNED, .brief = "u32"},
    [OXL_U64] = {"uint64", UNSIGNED, .brief = "u64"},
    [OXL_COMPLEX64] = {"complex64", OTHER},
    [OXL_COMPLEX128] = {"complex128", OTHER},
    [OXL_BF16] = {"bfloat16", FLOAT, .brief = "bf16"},
    [OXL_F8E4M3FN] = {"float8e4m3fn", FLOAT},
    [OXL_F8E4M3FNUZ] = {"float8e4m3fnuz", FLOAT},
    [OXL_F8E5M2] = {"float8e5m2", FLOAT},
    [OXL_F8E5M2FNUZ] = {"float8e5m2fnuz", FLOAT},
    [OXL_U4] = {"uint4", UNSIGNED, 4},
    [OXL_I4] = {"int4", SIGNED, 4},
    [OXL_F4E2M1] = {"float4e2m1", FLOAT, 4},
    [OXL_F8E8M0] = {"float8e8m0", FLOAT},
    [OXL_U2] = {"uint2", UNSIGNED, 2},
    [OXL_I2] = {"int2", SIGNED, 2},
};

bool oxl_dtype_is_valid(int64_t number) { return number > 0 && number < OXL_DTYPE_COUNT; }

static const type_row *row(oxl_dtype dtype) {
  return &types[oxl_dtype_is_valid(dtype) ? dtype : OXL_NO_DTYPE];
}

const char *oxl_dtype_name(oxl_dtype dtype) { return row(dtype)->name; }

const char *oxl_short_dtype(oxl_dtype dtype) {
  return !dtype ? "" : row(dtype)->brief ? row(dtype)->brief : row(dtype)->name;
}

oxl_dtype oxl_dtype_named(const char *text, size_t size) {
  for (oxl_dtype dtype = OXL_F32; dtype < OXL_DTYPE_COUNT; dtype++) {
    const char *names[] = {types[dtype].name, types[dtype].brief, types[dtype].alias};
    for (int i = 0; i < 3 && names[i]; i++)
      if (strlen(names[i]) == size && !strncasecmp(names[i], text, size)) return dtype;
  }
  return OXL_NO_DTYPE;
}

int oxl_dtype_bits(oxl_dtype dtype) {
  return row(dtype)->packed_bits ? row(dtype)->packed_bits : 8 * (int)oxl_dtype_size(dtype);
}

bool oxl_dtype_is_float(oxl_dtype dtype) { return row(dtype)->class == FLOAT; }
bool oxl_dtype_is_integer(oxl_dtype dtype) { return row(dtype)->class >= SIGNED; }
bool oxl_dtype_is_unsigned(oxl_dtype dtype) { return row(dtype)->class == UNSIGNED; }
bool oxl_dtype_is_numeric(oxl_dtype dtype) {
  return row(dtype)->class != OTHER || dtype == OXL_BOOL;
}
