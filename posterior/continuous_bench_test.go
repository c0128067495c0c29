package posterior

import (
	"fmt"
	"testing"

	"github.com/exactmc/exactmc/internal/testutil"
)

func BenchmarkSurvival(b *testing.B) {
	for _, c := range []struct {
		d Continuous
		x string
	}{{parseGamma("225/97", "1"), "293/97"}, {parseGamma("97001/97", "1"), "96031/97"}, {parseBeta("225/97", "545/97"), "29/97"}} {
		for _, bits := range []uint{64, 1024} {
			b.Run(fmt.Sprintf("%d bits, %v", bits, c.d), func(b *testing.B) {
				x := q(c.x)
				for b.Loop() {
					if _, _, err := testutil.Must(c.d.Survival(x)).Enclose(bits); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
