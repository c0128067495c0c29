package exactmc_test

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/exactmc/exactmc"
)

// The probability that an event of probability 1/500 occurs in none of a billion steps is below the float64 range,
// and would take gigabytes as a fraction.
func ExampleReal() {
	probability, _ := exactmc.FromRat(exactmc.Q("499/500")).Pow(1_000_000_000)
	fmt.Printf("%v = %.10g\n", probability, probability)

	one := exactmc.FromRat(exactmc.Q("1"))
	order, _ := one.Sub(probability).Cmp(one)
	fmt.Println("1 minus it is below 1:", order < 0)
	// Output:
	// (499/500)^1000000000 = 1.938077365e-869459
	// 1 minus it is below 1: true
}

func ExampleReal_Cmp() {
	one := exactmc.FromRat(exactmc.Q("1"))
	root2, _ := exactmc.FromRat(exactmc.Q("2")).Sqrt()
	x, _ := one.Quo(root2.Add(one))
	y := root2.Sub(one)

	order, err := x.Cmp(y)
	fmt.Printf("%v against %v: %d, %v\n", x, y, order, err)
	// Output: 1/(sqrt(2) + 1) against sqrt(2) - 1: 0, <nil>
}

// Ramanujan's constant differs from an integer by less than the float64 spacing.
func ExampleReal_Enclose() {
	root, _ := exactmc.FromRat(exactmc.Q("163")).Sqrt()
	padding := exactmc.FromRat(exactmc.Q("262537412640768744")).Sub(exactmc.Pi().Mul(root).Exp())

	lo, hi, _ := padding.Enclose(64)
	fmt.Printf("%v\nis between %.12e and %.12e\n", padding, lo, hi)
	// Output:
	// 262537412640768744 - exp(sqrt(163)*pi)
	// is between 7.499274028018e-13 and 7.499274028018e-13
}

func ExampleReal_Text() {
	log2, _ := exactmc.FromRat(exactmc.Q("2")).Log()
	text, _ := log2.Text('f', 50)
	fmt.Println(text)
	// Output: 0.69314718055994530941723212145817656807550013436026
}

func ExampleReal_Format() {
	x := exactmc.FromRat(exactmc.Q("-1000")).Exp()
	fmt.Printf("%v | %g | %+.3e | %8.3f\n", x, x, x, exactmc.Pi())
	// Output: exp(-1000) | 5.075958897549457e-435 | +5.076e-435 |    3.142
}

func ExampleReal_LaTeX() {
	root, _ := exactmc.Pi().Sqrt()
	fmt.Println(root.Mul(exactmc.FromRat(exactmc.Q("1/2"))).LaTeX())
	// Output: \frac{\sqrt{\pi}}{2}
}

func ExampleReal_Float() {
	quadruple, _ := exactmc.Pi().Float(113)
	fmt.Println(quadruple.Text('x', -1))
	// Output: 0x1.921fb54442d18469898cc51701b8p+01
}

// How much does log(1+x) lose next to 0?
func ExampleReal_Ulps() {
	x := 1e-10
	expected, _ := exactmc.FromRat(exactmc.Q("1.0000000001")).Log()
	naive, _ := expected.Ulps(math.Log(1 + x))
	careful, _ := expected.Ulps(math.Log1p(x))
	fmt.Printf("Log is off by %.1e ulps; Log1p is within 2: %v\n", naive, careful < 2)
	// Output: Log is off by 6.4e+08 ulps; Log1p is within 2: true
}

func ExampleReal_WithContext() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := exactmc.Pi().WithContext(ctx).Text('f', 1_000_000)
	fmt.Println(errors.Is(err, context.Canceled))
	// Output: true
}

// In a test, write require.NoError(t, exactmc.EqualVec(expected, actual)).
func ExampleEqualVec() {
	expected := exactmc.Vec("1/2 1/3 1/6")
	fmt.Println(exactmc.EqualVec(expected, exactmc.Vec("0.5 2/6 1/6")))
	fmt.Println(exactmc.EqualVec(expected, exactmc.Vec("0.5 0.333 1/6")))
	// Output:
	// <nil>
	// mismatch: in 1 of 3 entries
	//	entry 1: actual 333/1000, expected 1/3 (difference -0.000333)
}

func ExampleWithinUlps() {
	fmt.Println(exactmc.WithinUlps(exactmc.Pi(), math.Pi, 0.5))
	fmt.Println(exactmc.WithinUlps(exactmc.Pi(), 3.14159265358979, 4))
	// Output:
	// <nil>
	// mismatch: actual 3.14159265358979, expected 3.1415926535897932385: error 7.28 ulps exceeds 4
}

func ExampleParseRat() {
	for _, text := range []string{"0.98", "010/100", "1e999999999"} {
		q, err := exactmc.ParseRat(text)
		fmt.Println(q, errors.Is(err, exactmc.ErrTooLarge))
	}
	// Output:
	// 49/50 false
	// 1/10 false
	// <nil> true
}

// Thousands of bits cancel here, so the working precision has to rise.
func ExampleWithProgress() {
	var stage string
	ctx := exactmc.WithProgress(context.Background(), func(p exactmc.Progress) { stage = p.Stage })
	x := exactmc.FromRat(exactmc.Q("1e-1000")).Exp().Sub(exactmc.FromRat(exactmc.Q("1")))
	fmt.Printf("%.5g\n", x.WithContext(ctx))
	fmt.Println(stage)
	// Output:
	// 1e-1000
	// raising the precision
}
