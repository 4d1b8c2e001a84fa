/* The circular and hyperbolic functions. Tanh is among the activations. */
#include "ops/kit.h"

static const oxl_op ops[] = {
    {"Sin", OXL_UNARY(OXL_SIN),
     OXL_ABOUT(TRIGONOMETRY, "Takes the sine of each angle, in radians.")},
    {"Cos", OXL_UNARY(OXL_COS),
     OXL_ABOUT(TRIGONOMETRY, "Takes the cosine of each angle, in radians.")},
    {"Tan", OXL_UNARY(OXL_TAN),
     OXL_ABOUT(TRIGONOMETRY, "Takes the tangent of each angle, in radians.")},
    {"Asin", OXL_UNARY(OXL_ASIN),
     OXL_ABOUT(TRIGONOMETRY, "Gives the angle that has each number as its sine.")},
    {"Acos", OXL_UNARY(OXL_ACOS),
     OXL_ABOUT(TRIGONOMETRY, "Gives the angle that has each number as its cosine.")},
    {"Atan", OXL_UNARY(OXL_ATAN),
     OXL_ABOUT(TRIGONOMETRY, "Gives the angle that has each number as its tangent.")},
    {"Sinh", OXL_UNARY(OXL_SINH),
     OXL_ABOUT(TRIGONOMETRY, "Takes the hyperbolic sine of each number.")},
    {"Cosh", OXL_UNARY(OXL_COSH),
     OXL_ABOUT(TRIGONOMETRY, "Takes the hyperbolic cosine of each number.")},
    {"Asinh", OXL_UNARY(OXL_ASINH), OXL_ABOUT(TRIGONOMETRY, "Undoes the hyperbolic sine.")},
    {"Acosh", OXL_UNARY(OXL_ACOSH), OXL_ABOUT(TRIGONOMETRY, "Undoes the hyperbolic cosine.")},
    {"Atanh", OXL_UNARY(OXL_ATANH),
     OXL_ABOUT(TRIGONOMETRY, "Undoes Tanh, the hyperbolic tangent.")},
};
OXL_FAMILY(trigonometry, ops);
