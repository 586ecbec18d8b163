package c

import "fmt"

// The conversions between the bits of a float32 and those of a float of 16 bits, which no header is needed for.
func init() {
	const toBFloat16 = `u32 f = (u32)x; return (f & 0x7fffffffu) > 0x7f800000u ? 0x7fc0u : (f + 0x7fffu + (f >> 16 & 1)) >> 16;`
	const fromBFloat16 = `return (u32)x << 16;`
	for dialect, bodies := range map[*Dialect]map[string]string{
		CUDA: {
			"to_float16":   `u16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(__uint_as_float((u32)x))); return h;`,
			"from_float16": `float f; asm("cvt.f32.f16 %0, %1;" : "=f"(f) : "h"((u16)x)); return __float_as_uint(f);`,
			"to_bfloat16":  toBFloat16, "from_bfloat16": fromBFloat16,
		},
		OpenCL: {
			"to_float16":   `u16 h; vstore_half_rte(as_float((u32)x), 0, (__private half *)&h); return h;`,
			"from_float16": `u16 h = (u16)x; return as_uint(vload_half(0, (__private const half *)&h));`,
			"to_bfloat16":  toBFloat16, "from_bfloat16": fromBFloat16,
		},
	} {
		for name, body := range bodies {
			dialect.functions[name] = helper{name, fmt.Sprintf("%s u64 %s(u64 x) { %s }", dialect.helper, name, body)}
		}
	}
}
