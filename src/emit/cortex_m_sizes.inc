/* Written by scripts/measure_cortex_m.py: run `make firmware-sizes`. */
KERNELS("arg_extreme", {2600, 2600}, {3040, 3040})
KERNELS("arg_extreme attention block_dot block_gemm cache_append "
  "chain combine_quantized compress copy cumulate depthwise "
  "direct_product elementwise fold fourier_f32 fourier_f64 "
  "frame_bytes gather gather_elements gemm gemm_f64 gemm_i64 "
  "half_gemm integer_gemm lean_bytes lean_depthwise_bytes "
  "lean_depthwise_floats lean_floats lean_halves lean_pack "
  "linear_attention list_survivors locate mean_of_bytes "
  "narrow_gemm observe pack pack_blocks pack_halves pack_quads "
  "pick pool pool_planes pool_regions pool_rows quantize "
  "quantize_to_range recurrent recurrent_f64 reduce reduce_wide"
  " resample rotary sample scatter suppress triangle unpool "
  "wide_attention winograd winograd_weights", {0, 864}, {0, 0})
KERNELS("arg_extreme attention block_dot block_gemm cache_append "
  "chain combine_quantized compress copy cumulate depthwise "
  "direct_product elementwise fold fourier_f32 fourier_f64 "
  "frame_bytes gather gather_elements gemm gemm_f64 gemm_i64 "
  "half_gemm integer_gemm lean_pack linear_attention "
  "list_survivors locate mean_of_bytes narrow_gemm observe pack"
  " pack_blocks pack_halves pack_quads pick pool pool_planes "
  "pool_regions pool_rows quantize quantize_to_range recurrent "
  "recurrent_f64 reduce reduce_wide resample rotary sample "
  "scatter suppress triangle unpool wide_attention winograd "
  "winograd_weights", {864, 0}, {0, 0})
KERNELS("arg_extreme attention block_dot block_gemm cache_append "
  "chain combine_quantized compress copy depthwise determinant "
  "direct_product elementwise fold gather gather_elements gemm "
  "gemm_f64 gemm_i64 half_gemm integer_gemm lean_bytes "
  "lean_depthwise_bytes lean_depthwise_floats lean_floats "
  "lean_halves lean_pack linear_attention narrow_gemm pack "
  "pack_blocks pack_halves pick pool pool_rows quantize random "
  "recurrent rotary scatter top_k triangle unpool "
  "wide_attention winograd winograd_weights", {0, 308}, {0, 0})
KERNELS("arg_extreme attention block_dot block_gemm cache_append "
  "chain combine_quantized compress copy depthwise determinant "
  "direct_product elementwise fold gather gather_elements gemm "
  "gemm_f64 gemm_i64 half_gemm integer_gemm lean_pack "
  "linear_attention narrow_gemm pack pack_blocks pack_halves "
  "pick pool pool_rows quantize random recurrent rotary scatter"
  " top_k triangle unpool wide_attention winograd "
  "winograd_weights", {308, 0}, {0, 0})
KERNELS("arg_extreme attention chain determinant fourier_f32 "
  "lean_pack mean_of_bytes normalize pack_blocks pack_halves "
  "pool pool_rows random rotary svm_chances winograd_weights", {540, 540}, {0, 0})
KERNELS("arg_extreme attention cumulate determinant find_keys fold "
  "forest fourier_f64 gemm_f64 gemm_i64 lean_pack pack_blocks "
  "pack_halves pick_classes pool_planes pool_regions random "
  "recurrent_f64 reduce_wide resample rotary sample scatter "
  "top_k unique winograd_weights", {888, 888}, {0, 0})
KERNELS("arg_extreme attention cumulate determinant forest "
  "fourier_f64 gemm_f64 gemm_i64 lean_pack pack_blocks "
  "pack_halves pick_classes pool_planes pool_regions random "
  "recurrent_f64 reduce_wide resample rotary sample scatter "
  "winograd_weights", {1060, 1060}, {0, 0})
KERNELS("arg_extreme attention determinant find_keys forest lean_pack"
  " pack_blocks pack_halves pick_classes pool_planes "
  "pool_regions random recurrent_f64 reduce_wide rotary sample "
  "scatter top_k unique winograd_weights", {272, 272}, {0, 0})
KERNELS("arg_extreme attention determinant forest lean_pack "
  "pack_blocks pack_halves pick_classes random recurrent_f64 "
  "rotary winograd_weights", {44, 44}, {0, 0})
KERNELS("arg_extreme attention determinant forest lean_pack "
  "pack_blocks pack_halves pool_planes pool_regions random "
  "resample rotary sample winograd_weights", {160, 160}, {0, 0})
KERNELS("arg_extreme attention determinant lean_pack pack_blocks "
  "pack_halves pool_regions random rotary sample "
  "winograd_weights", {172, 172}, {0, 0})
KERNELS("arg_extreme attention determinant lean_pack pack_blocks "
  "pack_halves random rotary winograd_weights", {8310, 8310}, {0, 0})
KERNELS("arg_extreme top_k", {230, 230}, {0, 0})
KERNELS("attention", {6706, 6706}, {14896, 14896})
KERNELS("attention block_dot block_gemm cache_append chain "
  "combine_quantized depthwise direct_product elementwise "
  "find_range fold fourier_f32 fourier_f64 frame_bytes gemm "
  "gemm_f64 gemm_i64 half_gemm integer_gemm lean_bytes "
  "lean_depthwise_bytes lean_depthwise_floats lean_floats "
  "lean_halves linear_attention mark_category mean_of_bytes "
  "narrow_gemm non_zero normalize observe pack pack_blocks "
  "pack_halves pack_quads pool pool_planes pool_regions "
  "pool_rows quantize_to_range radial_basis recurrent "
  "recurrent_f64 reduce resample round_blocks sample softmax "
  "svm_duels top_k triangle unique unpool wide_attention "
  "winograd winograd_weights", {0, 164}, {0, 0})
KERNELS("attention block_dot block_gemm cache_append chain "
  "combine_quantized depthwise direct_product elementwise "
  "find_range fold fourier_f32 fourier_f64 frame_bytes gemm "
  "gemm_f64 gemm_i64 half_gemm integer_gemm lean_floats "
  "lean_halves linear_attention mark_category mean_of_bytes "
  "narrow_gemm non_zero normalize observe pack pack_blocks "
  "pack_halves pack_quads pool pool_planes pool_regions "
  "pool_rows quantize_to_range radial_basis recurrent "
  "recurrent_f64 reduce resample round_blocks sample softmax "
  "svm_duels top_k triangle unique unpool wide_attention "
  "winograd winograd_weights", {164, 0}, {0, 0})
KERNELS("attention block_dot block_gemm chain copy depthwise "
  "elementwise fold gemm gemm_f64 gemm_i64 half_gemm "
  "integer_gemm lean_bytes lean_depthwise_bytes "
  "lean_depthwise_floats lean_floats lean_halves "
  "linear_attention narrow_gemm pack pack_halves wide_attention"
  " winograd winograd_weights", {0, 184}, {0, 0})
KERNELS("attention block_dot block_gemm chain copy depthwise "
  "elementwise fold gemm gemm_f64 gemm_i64 half_gemm "
  "integer_gemm linear_attention narrow_gemm pack pack_halves "
  "wide_attention winograd winograd_weights", {184, 0}, {0, 0})
KERNELS("attention direct_product wide_attention", {2494, 2494}, {0, 0})
KERNELS("block_dot", {2860, 2860}, {2184, 2184})
KERNELS("block_dot block_gemm chain copy depthwise elementwise fold "
  "gemm half_gemm integer_gemm lean_bytes lean_depthwise_bytes "
  "lean_depthwise_floats lean_floats lean_halves narrow_gemm "
  "winograd", {0, 36}, {0, 0})
KERNELS("block_dot block_gemm chain copy depthwise elementwise fold "
  "gemm half_gemm integer_gemm narrow_gemm winograd", {36, 0}, {0, 0})
KERNELS("block_dot block_gemm chain depthwise elementwise fold gemm "
  "half_gemm integer_gemm lean_bytes lean_depthwise_bytes "
  "lean_depthwise_floats lean_floats lean_halves narrow_gemm "
  "winograd", {0, 2820}, {0, 0})
KERNELS("block_dot block_gemm chain depthwise elementwise fold gemm "
  "half_gemm integer_gemm narrow_gemm winograd", {2518, 0}, {0, 0})
KERNELS("block_gemm", {3796, 3796}, {3840, 3840})
KERNELS("block_gemm chain gemm half_gemm recurrent winograd", {2662, 2662}, {0, 0})
KERNELS("block_gemm half_gemm winograd", {214, 214}, {0, 0})
KERNELS("cache_append", {312, 312}, {120, 120})
KERNELS("cache_spans", {272, 272}, {64, 64})
KERNELS("chain", {1066, 1066}, {6048, 6048})
KERNELS("chain depthwise", {4946, 4946}, {0, 0})
KERNELS("chain gemm", {1858, 1858}, {0, 0})
KERNELS("chain pool", {584, 584}, {0, 0})
KERNELS("chain pool pool_rows", {1642, 1642}, {0, 0})
KERNELS("chain recurrent_f64", {256, 256}, {0, 0})
KERNELS("check_indices", {84, 84}, {88, 88})
KERNELS("check_indices gather_elements", {172, 172}, {0, 0})
KERNELS("combine_quantized", {1668, 1668}, {1064, 1064})
KERNELS("combine_quantized find_range quantize quantize_to_range", {288, 288}, {0, 0})
KERNELS("combine_quantized frame_bytes mean_of_bytes", {76, 76}, {0, 0})
KERNELS("combine_quantized quantize", {596, 596}, {0, 0})
KERNELS("combine_quantized quantize quantize_to_range", {82, 82}, {0, 0})
KERNELS("compress", {514, 514}, {192, 192})
KERNELS("copy", {142, 142}, {472, 472})
KERNELS("copy elementwise", {596, 596}, {0, 0})
KERNELS("cumulate", {1664, 1664}, {240, 240})
KERNELS("depthwise", {60, 60}, {5416, 5416})
KERNELS("determinant", {1628, 1628}, {1024, 1024})
KERNELS("direct_product", {760, 760}, {1224, 1224})
KERNELS("elementwise", {164, 164}, {1800, 1800})
KERNELS("find_keys", {540, 540}, {224, 224})
KERNELS("find_keys unique", {96, 96}, {0, 0})
KERNELS("find_range", {818, 818}, {776, 776})
KERNELS("find_range frame_bytes mean_of_bytes quantize "
  "quantize_to_range", {132, 132}, {0, 0})
KERNELS("find_range mean_of_bytes quantize quantize_to_range", {22, 22}, {0, 0})
KERNELS("fold", {4066, 4066}, {2392, 2392})
KERNELS("forest", {1374, 1374}, {312, 312})
KERNELS("fourier_f32", {2362, 2362}, {1328, 1328})
KERNELS("fourier_f64", {3108, 3108}, {2528, 2528})
KERNELS("frame_bytes", {1314, 1314}, {360, 360})
KERNELS("frame_bytes mean_of_bytes", {84, 84}, {0, 0})
KERNELS("gather", {224, 224}, {228, 228})
KERNELS("gather gather_elements", {202, 202}, {0, 0})
KERNELS("gather_elements", {880, 880}, {1420, 1420})
KERNELS("gemm", {398, 398}, {3184, 3184})
KERNELS("gemm_f64", {18, 18}, {848, 848})
KERNELS("gemm_f64 gemm_i64", {1434, 1434}, {0, 0})
KERNELS("gemm_i64", {18, 18}, {848, 848})
KERNELS("half_gemm", {2742, 2742}, {3776, 3776})
KERNELS("integer_gemm", {6908, 6908}, {2992, 2992})
KERNELS("iota", {72, 72}, {20, 20})
KERNELS("lean_bytes", {1150, 1188}, {472, 2120})
KERNELS("lean_bytes lean_depthwise_bytes", {618, 1118}, {0, 0})
KERNELS("lean_depthwise_bytes", {488, 512}, {288, 2288})
KERNELS("lean_depthwise_floats", {270, 296}, {256, 2256})
KERNELS("lean_depthwise_floats lean_floats lean_halves", {346, 846}, {0, 0})
KERNELS("lean_floats", {308, 308}, {472, 2112})
KERNELS("lean_floats lean_halves", {440, 472}, {0, 0})
KERNELS("lean_halves", {744, 748}, {476, 2116})
KERNELS("lean_pack", {340, 340}, {856, 856})
KERNELS("lean_pool", {524, 524}, {104, 104})
KERNELS("linear_attention", {2668, 2668}, {704, 704})
KERNELS("list_survivors", {172, 172}, {112, 112})
KERNELS("locate", {360, 360}, {136, 136})
KERNELS("look_up", {128, 128}, {28, 28})
KERNELS("mark_category", {130, 130}, {80, 80})
KERNELS("mean_of_bytes", {882, 882}, {312, 312})
KERNELS("narrow_gemm", {2556, 2556}, {2152, 2152})
KERNELS("non_zero", {368, 368}, {216, 216})
KERNELS("normalize", {1058, 1058}, {1016, 1016})
KERNELS("normalize softmax", {1378, 1378}, {0, 0})
KERNELS("observe", {3746, 3746}, {5112, 5112})
KERNELS("pack", {824, 824}, {376, 376})
KERNELS("pack_blocks", {764, 764}, {904, 904})
KERNELS("pack_halves", {536, 536}, {9192, 9192})
KERNELS("pack_quads", {1348, 1348}, {304, 304})
KERNELS("pick", {880, 880}, {352, 352})
KERNELS("pick resample", {204, 204}, {0, 0})
KERNELS("pick_classes", {1324, 1324}, {168, 168})
KERNELS("pool", {60, 60}, {704, 704})
KERNELS("pool_planes", {1744, 1744}, {656, 656})
KERNELS("pool_regions", {4086, 4086}, {1908, 1908})
KERNELS("pool_rows", {1698, 1698}, {912, 912})
KERNELS("quantize", {966, 966}, {632, 632})
KERNELS("quantize_to_range", {676, 676}, {368, 368})
KERNELS("radial_basis", {1644, 1644}, {704, 704})
KERNELS("radial_basis svm_duels", {238, 238}, {0, 0})
KERNELS("random", {1548, 1548}, {5872, 5872})
KERNELS("random recurrent_f64", {776, 776}, {0, 0})
KERNELS("recurrent", {10268, 10268}, {2504, 2504})
KERNELS("recurrent_f64", {5072, 5072}, {744, 744})
KERNELS("reduce", {2934, 2934}, {1216, 1216})
KERNELS("reduce_wide", {2708, 2708}, {160, 160})
KERNELS("resample", {1118, 1118}, {520, 520})
KERNELS("rotary", {1406, 1406}, {1120, 1120})
KERNELS("round_blocks", {1548, 1548}, {592, 592})
KERNELS("sample", {3278, 3278}, {2592, 2592})
KERNELS("scatter", {1816, 1816}, {320, 320})
KERNELS("softmax", {2984, 2984}, {1280, 1280})
KERNELS("suppress", {1728, 1728}, {320, 320})
KERNELS("svm_chances", {764, 764}, {160, 160})
KERNELS("svm_duels", {714, 714}, {384, 384})
KERNELS("top_category", {216, 216}, {56, 56})
KERNELS("top_k", {1338, 1338}, {2520, 2520})
KERNELS("top_k unique", {496, 496}, {0, 0})
KERNELS("triangle", {288, 288}, {112, 112})
KERNELS("unique", {1208, 1208}, {2328, 2328})
KERNELS("unpool", {760, 760}, {296, 296})
KERNELS("wide_attention", {5762, 5762}, {4216, 4216})
KERNELS("winograd", {8574, 8574}, {3928, 3928})
KERNELS("winograd winograd_weights", {16, 16}, {0, 0})
KERNELS("winograd_weights", {1534, 1534}, {5688, 5688})
OPCODE(OXL_COPY, 0, 0)
OPCODE(OXL_NEG, 268, 96)
OPCODE(OXL_ABS, 270, 104)
OPCODE(OXL_FLOOR, 564, 104)
OPCODE(OXL_CEIL, 580, 96)
OPCODE(OXL_ROUND, 432, 104)
OPCODE(OXL_SQRT, 272, 96)
OPCODE(OXL_EXP, 896, 152)
OPCODE(OXL_LOG, 1140, 216)
OPCODE(OXL_TANH, 1224, 280)
OPCODE(OXL_SIGMOID, 856, 144)
OPCODE(OXL_ERF, 1382, 352)
OPCODE(OXL_SIN, 6076, 288)
OPCODE(OXL_COS, 6050, 288)
OPCODE(OXL_TAN, 6264, 280)
OPCODE(OXL_ASIN, 1372, 240)
OPCODE(OXL_ACOS, 1392, 240)
OPCODE(OXL_ATAN, 1224, 224)
OPCODE(OXL_SINH, 1572, 240)
OPCODE(OXL_COSH, 1220, 160)
OPCODE(OXL_ASINH, 1856, 264)
OPCODE(OXL_ACOSH, 1764, 248)
OPCODE(OXL_ATANH, 1524, 248)
OPCODE(OXL_SILU, 860, 160)
OPCODE(OXL_GELU, 1200, 224)
OPCODE(OXL_HARD_SWISH, 496, 96)
OPCODE(OXL_ADD, 344, 128)
OPCODE(OXL_SUB, 344, 128)
OPCODE(OXL_MUL, 344, 128)
OPCODE(OXL_DIV, 344, 128)
OPCODE(OXL_REMAINDER, 4548, 272)
OPCODE(OXL_MODULO, 272, 80)
OPCODE(OXL_LEAKY, 410, 128)
OPCODE(OXL_ELU, 1024, 256)
OPCODE(OXL_POW, 6544, 728)
OPCODE(OXL_MIN, 516, 144)
OPCODE(OXL_MAX, 516, 144)
OPCODE(OXL_AND, 272, 80)
OPCODE(OXL_OR, 272, 80)
OPCODE(OXL_XOR, 272, 80)
OPCODE(OXL_SHIFT_LEFT, 272, 80)
OPCODE(OXL_SHIFT_RIGHT, 272, 80)
OPCODE(OXL_EQUAL, 390, 128)
OPCODE(OXL_LESS, 390, 128)
OPCODE(OXL_LESS_EQUAL, 390, 128)
OPCODE(OXL_SELECT, 470, 176)
OPCODE(OXL_CLAMP, 556, 168)
OPCODE(OXL_MUL_ADD, 440, 168)
