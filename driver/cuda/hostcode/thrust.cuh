// What device code uses of Thrust, whose own headers need the host's compiler. It is C++11, and needs no other header.
namespace thrust {

#define GPUSH_FUNCTION __host__ __device__ inline

template <class T> GPUSH_FUNCTION void swap(T &a, T &b) { T old = a; a = b; b = old; }
template <class T> GPUSH_FUNCTION T min(const T &a, const T &b) { return b < a ? b : a; }
template <class T> GPUSH_FUNCTION T max(const T &a, const T &b) { return a < b ? b : a; }
template <class T> GPUSH_FUNCTION T *raw_pointer_cast(T *p) { return p; }

#define GPUSH_FUNCTOR(name, Result, value) \
	template <class T = void> struct name { GPUSH_FUNCTION Result operator()(const T &a, const T &b) const { return value; } }; \
	template <> struct name<void> { template <class T> GPUSH_FUNCTION Result operator()(const T &a, const T &b) const { return value; } };
GPUSH_FUNCTOR(plus, T, a + b)
GPUSH_FUNCTOR(minus, T, a - b)
GPUSH_FUNCTOR(multiplies, T, a * b)
GPUSH_FUNCTOR(divides, T, a / b)
GPUSH_FUNCTOR(modulus, T, a % b)
GPUSH_FUNCTOR(bit_and, T, a & b)
GPUSH_FUNCTOR(bit_or, T, a | b)
GPUSH_FUNCTOR(bit_xor, T, a ^ b)
GPUSH_FUNCTOR(minimum, T, b < a ? b : a)
GPUSH_FUNCTOR(maximum, T, a < b ? b : a)
GPUSH_FUNCTOR(less, bool, a < b)
GPUSH_FUNCTOR(less_equal, bool, a <= b)
GPUSH_FUNCTOR(greater, bool, a > b)
GPUSH_FUNCTOR(greater_equal, bool, a >= b)
GPUSH_FUNCTOR(equal_to, bool, a == b)
GPUSH_FUNCTOR(not_equal_to, bool, a != b)
GPUSH_FUNCTOR(logical_and, bool, a && b)
GPUSH_FUNCTOR(logical_or, bool, a || b)
#undef GPUSH_FUNCTOR
template <class T> struct negate { GPUSH_FUNCTION T operator()(const T &a) const { return -a; } };
template <class T> struct square { GPUSH_FUNCTION T operator()(const T &a) const { return a * a; } };

template <class T> struct counting_iterator {
	GPUSH_FUNCTION explicit counting_iterator(T start = T()) : value(start) {}
	GPUSH_FUNCTION T operator*() const { return value; }
	GPUSH_FUNCTION T operator[](long long i) const { return value + i; }
	GPUSH_FUNCTION counting_iterator &operator++() { return ++value, *this; }
	GPUSH_FUNCTION counting_iterator operator+(long long n) const { return counting_iterator(value + n); }
	GPUSH_FUNCTION long long operator-(counting_iterator other) const { return (long long)value - (long long)other.value; }
	GPUSH_FUNCTION bool operator==(counting_iterator other) const { return value == other.value; }
	GPUSH_FUNCTION bool operator!=(counting_iterator other) const { return value != other.value; }

private:
	T value;
};
template <class T> GPUSH_FUNCTION counting_iterator<T> make_counting_iterator(T start) { return counting_iterator<T>(start); }

// Algorithms, which each thread runs by itself under either policy.

enum gpush_policy { seq, device };

template <class I, class F> GPUSH_FUNCTION I for_each(gpush_policy, I first, I last, F f) {
	for (; first != last; ++first) f(*first);
	return first;
}
template <class I, class T> GPUSH_FUNCTION void fill(gpush_policy, I first, I last, const T &value) {
	for (; first != last; ++first) *first = value;
}
template <class I, class T = int> GPUSH_FUNCTION void sequence(gpush_policy, I first, I last, T start = 0, T step = 1) {
	for (long long i = 0; first != last; ++first) *first = start + step * i++;
}
template <class I, class O> GPUSH_FUNCTION O copy(gpush_policy, I first, I last, O out) {
	for (; first != last; ++first, ++out) *out = *first;
	return out;
}
template <class I, class O, class F> GPUSH_FUNCTION O transform(gpush_policy, I first, I last, O out, F f) {
	for (; first != last; ++first, ++out) *out = f(*first);
	return out;
}
template <class I, class J, class O, class F> GPUSH_FUNCTION O transform(gpush_policy, I first, I last, J second, O out, F f) {
	for (; first != last; ++first, ++second, ++out) *out = f(*first, *second);
	return out;
}
template <class I, class T, class F = plus<T> > GPUSH_FUNCTION T reduce(gpush_policy, I first, I last, T total, F f = F()) {
	for (; first != last; ++first) total = f(total, *first);
	return total;
}
template <class T> GPUSH_FUNCTION T reduce(gpush_policy p, const T *first, const T *last) { return reduce(p, first, last, T()); }
template <class T, class O, class F = plus<T> > GPUSH_FUNCTION O inclusive_scan(gpush_policy, const T *first, const T *last, O out, F f = F()) {
	if (first == last) return out;
	T total = *first;
	for (*out = total; ++out, ++first != last; *out = total) total = f(total, *first);
	return out;
}
template <class E, class O, class T = E, class F = plus<T> >
GPUSH_FUNCTION O exclusive_scan(gpush_policy, const E *first, const E *last, O out, T total = T(), F f = F()) {
	for (; first != last; ++first, ++out) {
		T next = f(total, *first);
		*out = total;
		total = next;
	}
	return out;
}
template <class I, class T> GPUSH_FUNCTION I find(gpush_policy, I first, I last, const T &value) {
	while (first != last && !(*first == value)) ++first;
	return first;
}
template <class I, class T> GPUSH_FUNCTION long long count(gpush_policy, I first, I last, const T &value) {
	long long n = 0;
	for (; first != last; ++first) n += *first == value;
	return n;
}
template <class I> GPUSH_FUNCTION void reverse(gpush_policy, I first, I last) {
	for (; last - first > 1; ++first) thrust::swap(*first, *--last);
}

struct gpush_less { template <class A, class B> GPUSH_FUNCTION bool operator()(const A &a, const B &b) const { return a < b; } };

template <class I, class F = gpush_less> GPUSH_FUNCTION I min_element(gpush_policy, I first, I last, F before = F()) {
	I best = first;
	for (; first != last; ++first) best = before(*first, *best) ? first : best;
	return best;
}
template <class I, class F = gpush_less> GPUSH_FUNCTION I max_element(gpush_policy, I first, I last, F before = F()) {
	I best = first;
	for (; first != last; ++first) best = before(*best, *first) ? first : best;
	return best;
}
template <class I, class T, class F = gpush_less> GPUSH_FUNCTION I lower_bound(gpush_policy, I first, I last, const T &value, F before = F()) {
	while (first != last) {
		I middle = first + (last - first) / 2;
		if (before(*middle, value)) first = middle + 1; else last = middle;
	}
	return first;
}
template <class I, class T, class F = gpush_less> GPUSH_FUNCTION I upper_bound(gpush_policy, I first, I last, const T &value, F before = F()) {
	while (first != last) {
		I middle = first + (last - first) / 2;
		if (before(value, *middle)) last = middle; else first = middle + 1;
	}
	return first;
}
template <class I, class T, class F = gpush_less> GPUSH_FUNCTION bool binary_search(gpush_policy p, I first, I last, const T &value, F before = F()) {
	first = thrust::lower_bound(p, first, last, value, before);
	return first != last && !before(value, *first);
}

// A heap sort needs neither memory nor recursion. Like Thrust's sort, it promises no order among equal keys.
template <class I, class F, class Exchange> GPUSH_FUNCTION void gpush_sort(I keys, long long n, F before, Exchange exchange) {
	for (long long start = n / 2; n > 1;) {
		if (start > 0) start--; else exchange(0, --n);
		for (long long parent = start, child; (child = 2 * parent + 1) < n; parent = child) {
			child += child + 1 < n && before(keys[child], keys[child + 1]);
			if (!before(keys[parent], keys[child])) break;
			exchange(parent, child);
		}
	}
}
template <class I, class F = gpush_less> GPUSH_FUNCTION void sort(gpush_policy, I first, I last, F before = F()) {
	gpush_sort(first, last - first, before, [=](long long i, long long j) { thrust::swap(first[i], first[j]); });
}
template <class I, class V, class F = gpush_less> GPUSH_FUNCTION void sort_by_key(gpush_policy, I first, I last, V values, F before = F()) {
	gpush_sort(first, last - first, before, [=](long long i, long long j) { thrust::swap(first[i], first[j]), thrust::swap(values[i], values[j]); });
}

// Complex numbers.

template <class T> struct alignas(2 * sizeof(T)) complex {
	typedef T value_type;
	complex() = default;
	GPUSH_FUNCTION constexpr complex(const T &x, const T &y = T()) : re(x), im(y) {}
	template <class U> GPUSH_FUNCTION constexpr complex(const complex<U> &z) : re(z.real()), im(z.imag()) {}
	GPUSH_FUNCTION constexpr T real() const { return re; }
	GPUSH_FUNCTION constexpr T imag() const { return im; }
	GPUSH_FUNCTION void real(T x) { re = x; }
	GPUSH_FUNCTION void imag(T y) { im = y; }
	template <class U> GPUSH_FUNCTION complex &operator+=(const U &z) { return *this = *this + z; }
	template <class U> GPUSH_FUNCTION complex &operator-=(const U &z) { return *this = *this - z; }
	template <class U> GPUSH_FUNCTION complex &operator*=(const U &z) { return *this = *this * z; }
	template <class U> GPUSH_FUNCTION complex &operator/=(const U &z) { return *this = *this / z; }

private:
	T re, im;
};

// Operands of two types give a result of the wider.
template <class A, class B> struct gpush_wider {};
template <> struct gpush_wider<float, float> { typedef float type; };
template <> struct gpush_wider<float, double> { typedef double type; };
template <> struct gpush_wider<double, float> { typedef double type; };
template <> struct gpush_wider<double, double> { typedef double type; };
template <class T> struct gpush_real { typedef decltype(T() * 1.0f) type; };
template <class T> struct gpush_real<complex<T> > {};
#define GPUSH_MIXED template <class A, class B, class T = typename gpush_wider<typename gpush_real<A>::type, typename gpush_real<B>::type>::type> GPUSH_FUNCTION

GPUSH_MIXED complex<T> operator+(const complex<A> &z, const complex<B> &w) { return complex<T>(z.real() + w.real(), z.imag() + w.imag()); }
GPUSH_MIXED complex<T> operator+(const complex<A> &z, const B &x) { return complex<T>(z.real() + x, z.imag()); }
GPUSH_MIXED complex<T> operator+(const A &x, const complex<B> &z) { return z + x; }
GPUSH_MIXED complex<T> operator-(const complex<A> &z, const complex<B> &w) { return complex<T>(z.real() - w.real(), z.imag() - w.imag()); }
GPUSH_MIXED complex<T> operator-(const complex<A> &z, const B &x) { return complex<T>(z.real() - x, z.imag()); }
GPUSH_MIXED complex<T> operator-(const A &x, const complex<B> &z) { return complex<T>(x - z.real(), -z.imag()); }
GPUSH_MIXED complex<T> operator*(const complex<A> &z, const complex<B> &w) {
	return complex<T>(z.real() * w.real() - z.imag() * w.imag(), z.real() * w.imag() + z.imag() * w.real());
}
GPUSH_MIXED complex<T> operator*(const complex<A> &z, const B &x) { return complex<T>(z.real() * x, z.imag() * x); }
GPUSH_MIXED complex<T> operator*(const A &x, const complex<B> &z) { return z * x; }
GPUSH_MIXED complex<T> operator/(const complex<A> &z, const complex<B> &w) { // Smith's method, which does not square w
	T a = z.real(), b = z.imag(), c = w.real(), d = w.imag();
	if (::fabs(c) >= ::fabs(d)) {
		T ratio = d / c, scale = c + d * ratio;
		return complex<T>((a + b * ratio) / scale, (b - a * ratio) / scale);
	}
	T ratio = c / d, scale = c * ratio + d;
	return complex<T>((a * ratio + b) / scale, (b * ratio - a) / scale);
}
GPUSH_MIXED complex<T> operator/(const complex<A> &z, const B &x) { return complex<T>(z.real() / x, z.imag() / x); }
GPUSH_MIXED complex<T> operator/(const A &x, const complex<B> &z) { return complex<T>(x) / z; }
GPUSH_MIXED bool operator==(const complex<A> &z, const complex<B> &w) { return z.real() == w.real() && z.imag() == w.imag(); }
GPUSH_MIXED bool operator==(const complex<A> &z, const B &x) { return z.real() == x && z.imag() == 0; }
GPUSH_MIXED bool operator==(const A &x, const complex<B> &z) { return z == x; }
GPUSH_MIXED bool operator!=(const complex<A> &z, const complex<B> &w) { return !(z == w); }
GPUSH_MIXED bool operator!=(const complex<A> &z, const B &x) { return !(z == x); }
GPUSH_MIXED bool operator!=(const A &x, const complex<B> &z) { return !(z == x); }
GPUSH_MIXED complex<T> polar(const A &length, const B &angle) { return complex<T>(length * ::cos(T(angle)), length * ::sin(T(angle))); }

#define GPUSH_UNARY(Result, name) template <class T> GPUSH_FUNCTION Result name(const complex<T> &z)
GPUSH_UNARY(complex<T>, operator+) { return z; }
GPUSH_UNARY(complex<T>, operator-) { return complex<T>(-z.real(), -z.imag()); }
GPUSH_UNARY(complex<T>, conj) { return complex<T>(z.real(), -z.imag()); }
GPUSH_UNARY(T, abs) { return ::hypot(z.real(), z.imag()); }
GPUSH_UNARY(T, arg) { return ::atan2(z.imag(), z.real()); }
GPUSH_UNARY(T, norm) { return z.real() * z.real() + z.imag() * z.imag(); }
GPUSH_UNARY(complex<T>, proj) { return ::isinf(z.real()) || ::isinf(z.imag()) ? complex<T>(abs(z), ::copysign(T(0), z.imag())) : z; }
GPUSH_UNARY(complex<T>, exp) { return z.imag() == 0 ? complex<T>(::exp(z.real()), z.imag()) : polar(::exp(z.real()), z.imag()); }
GPUSH_UNARY(complex<T>, log) {
	T length = abs(z), large = ::fmax(::fabs(z.real()), ::fabs(z.imag())), small = ::fmin(::fabs(z.real()), ::fabs(z.imag()));
	bool isNearOne = length > T(0.7) && length < T(1.4); // where rounding the length would lose the result
	return complex<T>(isNearOne ? ::log1p((large - 1) * (large + 1) + small * small) / 2 : ::log(length), arg(z));
}
GPUSH_UNARY(complex<T>, log10) { return log(z) / T(2.30258509299404568402); }
GPUSH_UNARY(complex<T>, sqrt) {
	if (z == 0) return complex<T>(0, z.imag());
	T larger = ::sqrt(abs(z) / 2 + ::fabs(z.real()) / 2), smaller = ::fabs(z.imag()) / (2 * larger);
	return z.real() >= 0 ? complex<T>(larger, ::copysign(smaller, z.imag())) : complex<T>(smaller, ::copysign(larger, z.imag()));
}
GPUSH_UNARY(complex<T>, sinh) { return complex<T>(::sinh(z.real()) * ::cos(z.imag()), ::cosh(z.real()) * ::sin(z.imag())); }
GPUSH_UNARY(complex<T>, cosh) { return complex<T>(::cosh(z.real()) * ::cos(z.imag()), ::sinh(z.real()) * ::sin(z.imag())); }
GPUSH_UNARY(complex<T>, tanh) {
	T sine = ::sin(z.imag()), cosine = ::cos(z.imag()), s = ::sinh(z.real());
	if (::fabs(z.real()) > 20) return complex<T>(::copysign(T(1), z.real()), 4 * sine * cosine * ::exp(-2 * ::fabs(z.real())));
	return complex<T>(s * ::cosh(z.real()), sine * cosine) / (s * s + cosine * cosine);
}
// The inverses are Kahan's formulas, which hold on both sides of each branch cut.
GPUSH_UNARY(complex<T>, asin) {
	complex<T> below = sqrt(1 - z), above = sqrt(1 + z);
	return complex<T>(::atan2(z.real(), (below * above).real()), ::asinh((conj(below) * above).imag()));
}
GPUSH_UNARY(complex<T>, acos) {
	complex<T> below = sqrt(1 - z), above = sqrt(1 + z);
	return complex<T>(2 * ::atan2(below.real(), above.real()), ::asinh((conj(above) * below).imag()));
}
GPUSH_UNARY(complex<T>, acosh) {
	complex<T> below = sqrt(z - 1), above = sqrt(z + 1);
	return complex<T>(::asinh((conj(below) * above).real()), 2 * ::atan2(below.imag(), above.real()));
}
GPUSH_UNARY(complex<T>, atanh) {
	T x = ::fabs(z.real()), y = z.imag();
	return complex<T>(::copysign(::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, z.real()), ::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);
}
GPUSH_UNARY(complex<T>, gpush_left) { return complex<T>(-z.imag(), z.real()); }
GPUSH_UNARY(complex<T>, gpush_right) { return complex<T>(z.imag(), -z.real()); }
GPUSH_UNARY(complex<T>, sin) { return gpush_right(sinh(gpush_left(z))); }
GPUSH_UNARY(complex<T>, cos) { return cosh(gpush_left(z)); }
GPUSH_UNARY(complex<T>, tan) { return gpush_right(tanh(gpush_left(z))); }
GPUSH_UNARY(complex<T>, atan) { return gpush_right(atanh(gpush_left(z))); }
GPUSH_UNARY(complex<T>, asinh) { return gpush_right(asin(gpush_left(z))); }

GPUSH_MIXED complex<T> pow(const complex<A> &z, const complex<B> &w) { return z == 0 ? complex<T>(w == 0) : exp(log(complex<T>(z)) * w); }
GPUSH_MIXED complex<T> pow(const complex<A> &z, const B &x) { return pow(z, complex<T>(x)); }
GPUSH_MIXED complex<T> pow(const A &x, const complex<B> &w) { return pow(complex<T>(x), w); }

#undef GPUSH_UNARY
#undef GPUSH_MIXED
#undef GPUSH_FUNCTION

} // namespace thrust
