/* How much error is honest rounding. That depends on the work that lies between the values which
 * both sides were given and the one that is judged. */
#ifndef OXL_TOOLS_COMPARE_ROUNDING_H
#define OXL_TOOLS_COMPARE_ROUNDING_H

#include "tools/compare/subject.h"
#include "tools/value_error.h"

/* The counts are along the longest way. */
typedef struct {
  float roundings;  /* Operations that round each element once or twice. */
  float sums;       /* Sums of ordinary length. Longer and rougher work counts several times. */
  float quantizers; /* Operations that round to a few integer levels. */
  float unit;       /* Of rounding, in the coarsest floating-point type; 0 without any. */
  float step;       /* Between two levels, if the value is quantized. */
  uint8_t bits;     /* Of the coarsest quantized type; 0 without any. */
  bool saturates;   /* Its error near zero is absolute, as that of a sigmoid is. */
  bool jumps;       /* A rounded result goes through something discontinuous. */
  bool ties;        /* It may often land just between two levels. */
  bool random;
} oxl_work;

/* Fills `work`, by value id, with the work since the values for which `stops` (unless NULL) holds.
 */
oxl_status oxl_trace_work(const oxl_subject *subject, const bool *stops, oxl_work *work,
                          oxl_error *err);
float oxl_rounding_unit(oxl_dtype dtype); /* 0 for a type that is no float. */

typedef struct {
  oxl_work work;   /* The worse of both sides. */
  bool lossy;      /* Only one side is quantized. */
  bool can_probe;  /* Rounding may have been magnified, which nudging the inputs would show. */
  double relative; /* For oxl_value_error's. */
  double absolute; /* An error below this passes in any case. */
  double nudge;    /* How far a second opinion moves an input: a share of it, or if `lossy` of the
                      whole range. */
} oxl_allowance;

oxl_allowance oxl_allow(const oxl_work *reference, const oxl_work *candidate);
bool oxl_is_within(const oxl_allowance *allowance, const oxl_value_error *error,
                   bool whole_numbers);

/* A second opinion. A result is honest if the reference itself moves as far when its inputs are
 * nudged by no more than rounding: so it is with a near tie, or a sum that cancels. */
enum { OXL_PROBES = 8 };

/* Moves each float as far as the allowance says. Each odd probe goes the opposite way from the one
 * before it. */
oxl_status oxl_nudge(oxl_datum *out, const oxl_datum *in, int probe, uint64_t seed,
                     const oxl_allowance *allowance, oxl_error *err);

/* How far each element has moved. Starts as {0}; free `by_element`. */
typedef struct {
  float *by_element;
  bool reshaped;
} oxl_movement;

oxl_status oxl_note_movement(oxl_movement *movement, const oxl_datum *moved, const oxl_datum *still,
                             oxl_error *err);
bool oxl_is_explained(const oxl_movement *movement, const oxl_allowance *allowance,
                      const oxl_datum *got, const oxl_datum *want);

#endif
