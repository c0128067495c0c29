package posterior_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/posterior"
)

func ExamplePhi() {
	x := exactmc.FromRat(exactmc.Q("40"))
	upperTail := exactmc.FromRat(exactmc.Q("1")).Sub(posterior.Phi(x))
	fmt.Printf("%v = %.20g\n", upperTail, upperTail)
	// Output: 1 - Phi(40) = 3.6558935409150297037e-350
}

func ExampleLogPhi() {
	fmt.Printf("%.6f\n", posterior.LogPhi(exactmc.FromRat(exactmc.Q("-1e10"))))
	// Output: -50000000000000000023.944789
}

func ExamplePhiInv() {
	z, _ := posterior.PhiInv(exactmc.Q("0.975"))
	fmt.Printf("%.30f\n", z)
	fmt.Println(posterior.Phi(z))
	// Output:
	// 1.959963984540054235524594430521
	// 39/40
}

func TestPhiInv_OutsideOpenUnitInterval(t *testing.T) {
	for p, expected := range map[*big.Rat]error{
		nil: exactmc.ErrInvalid, exactmc.Q("-1/2"): exactmc.ErrInvalid, exactmc.Q("2"): exactmc.ErrInvalid,
		exactmc.Q("0"): exactmc.ErrInfinite, exactmc.Q("1"): exactmc.ErrInfinite,
	} {
		_, err := posterior.PhiInv(p)
		require.ErrorIs(t, err, expected)
	}
}

func BenchmarkPhi(b *testing.B) {
	nearOne := testutil.Must(exactmc.Pi().Quo(exactmc.FromRat(big.NewRat(22, 7))))
	for _, kind := range []struct {
		name     string
		argument func(q *big.Rat) exactmc.Real
	}{
		{"rational", exactmc.FromRat},
		{"float64", func(q *big.Rat) exactmc.Real {
			f, _ := q.Float64()
			return exactmc.FromRat(new(big.Rat).SetFloat64(f))
		}},
		{"irrational", func(q *big.Rat) exactmc.Real { return exactmc.FromRat(q).Mul(nearOne) }},
	} {
		for _, bits := range []uint{64, 256, 1024, 4096, 32768} {
			for _, center := range []int64{1, -6, -38} {
				x := kind.argument(big.NewRat(center*4099+777, 4099))
				b.Run(fmt.Sprintf("%s/%d bits/near %d", kind.name, bits, center), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						if _, _, err := posterior.Phi(x).Enclose(bits); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}
