package source

import "github.com/gpush/gpush/gpu"

// The kernels here work along the middle axis of data whose shape is [_, n, inner]. The passes are Stockham's: each joins so many
// transforms of the length span into one, and leaves them in order. sign is that of the exponent, and scale multiplies the results.

// A pair is laid out as a complex number is. Go has no complex type whose parts are a type parameter.
type pair[A gpu.Float] struct{ re, im A }

func (a pair[A]) plus(b pair[A]) pair[A]  { return pair[A]{a.re + b.re, a.im + b.im} }
func (a pair[A]) minus(b pair[A]) pair[A] { return pair[A]{a.re - b.re, a.im - b.im} }
func (a pair[A]) scaled(by A) pair[A]     { return pair[A]{a.re * by, a.im * by} }
func (a pair[A]) times(b pair[A]) pair[A] {
	return pair[A]{a.re*b.re - a.im*b.im, a.re*b.im + a.im*b.re}
}

// quarterTurn is π/2. It is made of integers, since a generic constant would be a float64, which not every device has.
func quarterTurn[A gpu.Float]() A {
	const scaled = 1811004864519280711 // times 2^60
	return A(int64(scaled)) / A(int64(1<<60))
}

// root is k/n of a turn, for k below n. Whole quarters are taken out as integers, so those are exact, and the rest is accurate.
func root[A gpu.Float](k, n int, sign A) pair[A] {
	quarters := 0
	for odd := 1; odd < 8; odd += 2 {
		if 8*k > odd*n {
			quarters++
		}
	}
	angle := A(4*k-quarters*n) / A(n) * quarterTurn[A]()
	re, im := gpu.Cos(angle), gpu.Sin(angle)
	if quarters&1 != 0 {
		re, im = -im, re
	}
	if quarters&2 != 0 {
		re, im = -re, -im
	}
	return pair[A]{re, im * sign}
}

// JoinFour is a pass that joins four transforms. A thread has one element of each.
//
//gpu:unchecked
func JoinFour[A gpu.Float](t gpu.Thread, dst, src []pair[A], n, inner, span int, sign, scale A) {
	if t.X >= len(dst)/4 {
		return
	}
	quarter := n / 4
	start, j := t.X/inner/quarter*n*inner+t.X%inner, t.X/inner%quarter
	k := j & (span - 1) // these passes come first, so span is a power of two
	at := func(r int) pair[A] { return src[start+(j+r*quarter)*inner] }
	a, b, c, d := at(0), at(1), at(2), at(3)
	if k > 0 {
		once := root(k, 4*span, sign)
		twice := once.times(once)
		b, c, d = b.times(once), c.times(twice), d.times(twice.times(once))
	}
	evenSum, evenDifference, oddSum, oddDifference := a.plus(c), a.minus(c), b.plus(d), b.minus(d)
	turned := pair[A]{-sign * oddDifference.im, sign * oddDifference.re}
	to, step := start+(4*(j-k)+k)*inner, span*inner
	dst[to], dst[to+step] = evenSum.plus(oddSum).scaled(scale), evenDifference.plus(turned).scaled(scale)
	dst[to+2*step], dst[to+3*step] = evenSum.minus(oddSum).scaled(scale), evenDifference.minus(turned).scaled(scale)
}

// JoinAny is a pass that joins any small number of transforms. A thread has one result.
//
//gpu:unchecked
func JoinAny[A gpu.Float](t gpu.Thread, dst, src []pair[A], n, inner, span, radix int, sign, scale A) {
	if t.X >= len(dst) {
		return
	}
	at, joined := t.X/inner%n, span*radix
	frequency := at % joined
	from, step := t.X+(at/joined*span+frequency%span-at)*inner, n/radix*inner
	sum, k := src[from], 0
	for r := 1; r < radix; r++ {
		if k += frequency; k >= joined {
			k -= joined
		}
		sum = sum.plus(src[from+r*step].times(root(k, joined, sign)))
	}
	dst[t.X] = sum.scaled(scale)
}

// Bluestein's method makes a transform of any length n a convolution with a chirp, which transforms of a longer, easy length work out.

func chirp[A gpu.Float](k, n int, sign A) pair[A] { return root(k*k%(2*n), 2*n, sign) }

// TimesChirp multiplies by the chirp. It pads with zeros, or cuts, from one length to the other; the lesser is the transform's.
//
//gpu:unchecked
func TimesChirp[A gpu.Float](t gpu.Thread, dst, src []pair[A], dstLength, srcLength, inner int, sign, scale A) {
	if t.X >= len(dst) {
		return
	}
	var product pair[A]
	if k, n := t.X/inner%dstLength, min(dstLength, srcLength); k < n {
		product = src[(t.X/inner/dstLength*srcLength+k)*inner+t.X%inner].times(chirp(k, n, sign)).scaled(scale)
	}
	dst[t.X] = product
}

// WrapChirp writes the chirp from both ends, with zeros between.
//
//gpu:unchecked
func WrapChirp[A gpu.Float](t gpu.Thread, dst []pair[A], n int, sign A) {
	if t.X >= len(dst) {
		return
	}
	var value pair[A]
	if k := min(t.X, len(dst)-t.X); k < n {
		value = chirp(k, n, sign)
	}
	dst[t.X] = value
}

// Modulate multiplies along the axis by some factors.
//
//gpu:unchecked
func Modulate[A gpu.Float](t gpu.Thread, data, factors []pair[A], inner int) {
	if t.X < len(data) {
		data[t.X] = data[t.X].times(factors[t.X/inner%len(factors)])
	}
}
