#include "formats/npz.h"

static oxl_status refuse(oxl_error *err) {
  return oxl_fail(err, OXL_UNSUPPORTED, "this build has no libzip, so it knows no .npz files");
}

oxl_status oxl_npz_parse(oxl_bytes bytes, bool borrows, oxl_data_set *set, oxl_error *err) {
  (void)bytes, (void)borrows, (void)set;
  return refuse(err);
}

oxl_status oxl_npz_save(const char *path, const oxl_named_datum *values, size_t count,
                        oxl_error *err) {
  (void)path, (void)values, (void)count;
  return refuse(err);
}
