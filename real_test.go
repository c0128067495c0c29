package exactmc_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/testutil"
)

type number = exactmc.Real

func r(s string) number            { return exactmc.FromRat(exactmc.Q(s)) }
func sqrt(x number) number         { return testutil.Must(x.Sqrt()) }
func log(x number) number          { return testutil.Must(x.Log()) }
func quo(x, y number) number       { return testutil.Must(x.Quo(y)) }
func pow(x number, n int64) number { return testutil.Must(x.Pow(n)) }
func phi(x number) number          { return number(symbolic.Phi(symbolic.Value(x))) }
func phiInv(p string) number       { return number(testutil.Must(symbolic.PhiInv(exactmc.Q(p)))) }
func mass(a, b number) number {
	return number(symbolic.NormalMass(symbolic.Value(a), symbolic.Value(b)))
}

var (
	one, two = r("1"), r("2")
	pi, e    = exactmc.Pi(), one.Exp()
	lambda   = r("499/500")
)

func TestString_ClosedFormsAndValues(t *testing.T) {
	for _, c := range []struct {
		x            number
		form, digits string
	}{
		{number{}, "0", "0"},
		{r("499/100").Mul(one.Sub(pow(lambda, 100))), "499/100*(1 - (499/500)^100)", "0.90535164460474519916"},
		{pow(lambda, 1e9), "(499/500)^1000000000", "1.9380773648494074918e-869459"},
		{pow(r("-1/2"), 3), "-1/8", "-0.125"},
		{phi(sqrt(two)).Sub(r("1/2")), "Phi(sqrt(2)) - 1/2", "0.42135039647485743467"},
		{quo(r("-1").Exp(), sqrt(two)), "sqrt(2)*exp(-1)/2", "0.26013004751144444818"},
		{quo(one, sqrt(two.Mul(pi))), "sqrt(2)/(2*sqrt(pi))", "0.39894228040143267794"},
		{log(quo(e, sqrt(two))), "1 - log(2)/2", "0.65342640972002734529"},
		{pow(one.Add(sqrt(two)), 2), "(1 + sqrt(2))^2", "5.8284271247461900976"},
		{quo(one.Add(e), one.Sub(pi)), "(1 + exp(1))/(1 - pi)", "-1.736222722947038805"},
		{sqrt(sqrt(r("12"))), "sqrt(2)*3^(1/4)", "1.8612097182041991979"},
		{phi(one).Add(phi(one.Neg())), "1", "1"},
		{phiInv("0.975"), "PhiInv(39/40)", "1.9599639845400542355"},
		{mass(r("40"), r("41")), "Phi(41) - Phi(40)", "3.6558935409150296946e-350"},
		{log(phi(r("-1e30"))), "log(Phi(-1000000000000000000000000000000))", "-5e+59"},
	} {
		assert.Equal(t, c.form, c.x.String())
		assert.Equal(t, c.digits, fmt.Sprintf("%.20g", c.x), c.form)
	}
}

func TestEnclose_RelativeUnderCancellation(t *testing.T) {
	negligible, small := pow(lambda, 1e9), r("1e-3000")
	for name, c := range map[string]struct{ x, firstOrder number }{
		"exp of a power":    {negligible.Exp().Sub(one), negligible},
		"exp of a fraction": {small.Add(one).Exp().Sub(e), small.Mul(e)},
		"log":               {log(pi.Add(negligible)).Sub(log(pi)), quo(negligible, pi)},
		"log next to 1":     {log(one.Sub(negligible)), negligible.Neg()},
		"Phi of a fraction": {phi(small).Sub(r("1/2")), quo(small, sqrt(two.Mul(pi)))},
		"Phi":               {phi(two.Add(negligible)).Sub(phi(two)), quo(negligible.Mul(r("-2").Exp()), sqrt(two.Mul(pi)))},
		"upper tail":        {one.Sub(phi(r("1e5"))), phi(r("-1e5"))},
		"two roots":         {sqrt(r("1/9").Add(negligible)).Sub(sqrt(r("1/9").Sub(negligible.Mul(negligible)))), negligible.Mul(r("3/2"))},
		"a quotient":        {quo(pi, two.Add(negligible)).Sub(quo(pi, two)), negligible.Mul(pi).Mul(r("-1/4"))},
		"nested":            {sqrt(one.Add(negligible.Exp())).Sub(sqrt(two)), quo(negligible, sqrt(r("8")))},
		"under a root":      {sqrt(sqrt(one.Add(negligible)).Sub(one)), sqrt(quo(negligible, two))},
		"under a log":       {log(one.Sub(negligible.Neg().Exp())), log(negligible)},
		"a power next to 1": {one.Sub(pow(one.Sub(r("1e-40")), 1e4)), r("1e-36")},
	} {
		assert.Equal(t, testutil.Must(c.firstOrder.Text('e', 30)), fmt.Sprintf("%.30e", c.x), name)
	}
}

func TestLaTeX(t *testing.T) {
	assert.Equal(t, `\frac{499}{100} \cdot \left(1 - {\left(\frac{499}{500}\right)}^{100}\right)`,
		r("499/100").Mul(one.Sub(pow(lambda, 100))).LaTeX())
	assert.Equal(t, `\Phi\left(\frac{1}{\sqrt{\pi}}\right) - \frac{1}{2}`, phi(quo(one, sqrt(pi))).Sub(r("1/2")).LaTeX())
}

func TestCmp_ProvedEqualities(t *testing.T) {
	const n = 1_000_000_000_000_000
	big1, big2 := r("1000003"), r("998244353")
	s := one.Add(sqrt(two))
	for name, pair := range map[string][2]number{
		"like terms":          {pi.Add(e).Sub(pi), e},
		"roots":               {sqrt(r("8")).Mul(sqrt(two)), r("4")},
		"large square factor": {sqrt(big1.Mul(big1).Mul(big2)), big1.Mul(sqrt(big2))},
		"fourth roots":        {sqrt(sqrt(r("9/4"))), quo(sqrt(r("6")), two)},
		"powers of pi":        {quo(pi.Mul(sqrt(pi)), sqrt(pow(pi, 3))), one},
		"exponentials":        {quo(r("1/3").Exp().Mul(e), r("5/6").Exp()), sqrt(e)},
		"inside Phi":          {phi(sqrt(big1.Mul(big1).Mul(big2))), phi(big1.Mul(sqrt(big2)))},
		"Phi of a quotient":   {phi(quo(two, sqrt(two))), phi(sqrt(two))},
		"Phi at 0":            {phi(s.Mul(one.Sub(sqrt(two))).Add(one)), r("1/2")},
		"reflection":          {phi(pi.Sub(e)).Add(phi(e.Sub(pi))), one},
		"inverse of Phi":      {phi(phiInv("1/3")).Add(phiInv("1/2")), r("1/3")},
		"odd inverse":         {phiInv("1/3").Neg(), phiInv("2/3")},
		"mass":                {mass(one.Neg(), one), two.Mul(phi(one)).Sub(one)},
		"abs":                 {e.Sub(pi).Abs(), pi.Sub(e)},
		"neighbouring powers": {pow(lambda, n+1), lambda.Mul(pow(lambda, n))},
		"related bases":       {pow(r("1/4"), n), pow(r("1/2"), 2*n)},
		"bases that cancel":   {pow(r("2/3"), n).Mul(pow(r("9/4"), n/2)), one},
		"past the exponents":  {pow(pow(r("6"), n), n), pow(pow(two, n), n).Mul(pow(pow(r("3"), n), n))},
		"power and fraction":  {pow(r("2/3"), 40), r("1099511627776/12157665459056928801")},
		"a square of a sum":   {pow(one.Sub(pow(lambda, n)), 2), one.Sub(two.Mul(pow(lambda, n))).Add(pow(lambda, 2*n))},
		"logarithms":          {log(r("6")).Add(log(r("10/3"))), two.Mul(log(two)).Add(log(r("5")))},
		"log of exp":          {log(pi.Exp().Mul(pi)), pi.Add(log(pi))},
		"exp of log":          {log(s).Add(one).Exp(), s.Mul(e)},
		"a denominator":       {quo(one, s), sqrt(two).Sub(one)},
		"two denominators":    {quo(one, pi.Sub(one)).Sub(quo(one, pi.Add(one))), quo(two, pi.Mul(pi).Sub(one))},
		"roots of a sum":      {sqrt(s).Mul(sqrt(s.Mul(r("4")))), s.Add(s)},
		"root of a square":    {sqrt(pow(e.Sub(pi), 2)), pi.Sub(e)},
		"root of a power":     {sqrt(pow(lambda, 2*n)), pow(lambda, n)},
	} {
		c, err := pair[0].Cmp(pair[1])
		assert.NoError(t, err, name)
		assert.Zero(t, c, name)
		ratio, ok := pair[0].Sub(pair[1]).Add(r("1/3")).Rat()
		assert.True(t, ok && ratio.RatString() == "1/3", name)
	}
}

func TestCmp_FractionsDifferingInOneWord(t *testing.T) {
	var x [3]number
	for i := range x {
		q, _ := one.Add(pow(two, -1000)).Add(fromInt(i).Mul(pow(two, -800))).Rat()
		x[i] = exactmc.FromRat(q).Exp()
	}
	twice := x[0].Add(x[1]).Add(x[1]).Sub(x[0])
	assert.Equal(t, -1, testutil.Must(phi(twice).Cmp(phi(x[1].Add(x[2])))))
	assert.Equal(t, 1, testutil.Must(phi(x[1].Add(x[2])).Cmp(phi(twice))))
	assert.Zero(t, testutil.Must(x[0].Add(x[1]).Sub(x[1]).Cmp(x[0])))
}

func TestMul_MergesPowersOfOneBase(t *testing.T) {
	assert.Equal(t, "3^150", pow(sqrt(r("27")), 100).String())
}

func TestString_DoesNotWeakenLaterProof(t *testing.T) {
	var sum number
	for n := 1; n < 25; n++ {
		sum = sum.Add(fromInt(n * n).Exp())
		x := sum.Add(one).Mul(sum.Sub(one)).Sub(sum.Mul(sum))
		assert.NotEmpty(t, x.String())
		_, ok := x.Rat()
		assert.True(t, ok, n)
	}
}

func TestCmp_PhiReflectionWithUnknownSign(t *testing.T) {
	for _, x := range []number{
		newUnprovedZero(), r("1e-100").Exp().Sub(one), phi(r("-1e30")).Sub(phi(r("-2e30"))), r("1e30").Exp().Sub(r("2e30").Exp()),
	} {
		q, ok := phi(x).Add(phi(x.Neg())).Rat()
		assert.True(t, ok && q.RatString() == "1", x)
		q, ok = x.Abs().Sub(x.Neg().Abs()).Rat()
		assert.True(t, ok && q.Sign() == 0, x)
	}
}

func TestEnclose_ZeroSumOfNegligibleTerms(t *testing.T) {
	lo, hi, err := pow(r("1/9"), 1e12).Sub(pow(r("1/3"), 2e12)).Enclose(64)
	assert.True(t, err == nil && lo.Sign() == 0 && hi.Sign() == 0, err)
}
