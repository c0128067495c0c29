package kernelio_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

const rowLength = 5

// A printer writes the entry that is weight/sum.
type printer func(weight, sum int) string

func decimals(weight, _ int) string    { return strconv.FormatFloat(float64(weight)/1e6, 'f', -1, 64) }
func fractions(weight, sum int) string { return strconv.Itoa(weight) + "/" + strconv.Itoa(sum) }
func floats(weight, sum int) string {
	return strconv.FormatFloat(float64(weight)/(float64(sum)+1e-10), 'g', -1, 64)
}
func rounded(weight, sum int) string {
	return strconv.FormatFloat(float64(weight)/float64(sum), 'g', 6, 64)
}

// generateTraText is a file of n states with random targets and probabilities, so that few values repeat.
func generateTraText(n int, entry printer) string {
	r := rand.New(rand.NewPCG(1, 2))
	text := fmt.Appendf(nil, "%d %d\n", n, n*rowLength)
	for i := range n {
		sum := 1_000_000
		if entry(1, 1) != entry(1, 2) {
			sum += r.IntN(1 << 29)
		}
		for k, left := 0, sum; k < rowLength; k++ {
			weight := left
			if k < rowLength-1 {
				weight = 1 + r.IntN(sum/rowLength)
			}
			left -= weight
			text = fmt.Appendf(text, "%d %d %s\n", i, r.IntN(n), entry(weight, sum))
		}
	}
	return string(text)
}

func runBenchmark(b *testing.B, transitions int, do func() error) {
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, do())
	}
	b.ReportMetric(float64(b.N)*float64(transitions)/b.Elapsed().Seconds()/1e6, "Mtransitions/s")
}

func BenchmarkReadTra(b *testing.B) {
	for _, kind := range []struct {
		name  string
		entry printer
	}{{"decimals", decimals}, {"fractions", fractions}, {"rounded", rounded}, {"floats", floats}} {
		for _, transitions := range []int{100_000, 1_000_000, 10_000_000} {
			b.Run(fmt.Sprintf("%s/%d", kind.name, transitions), func(b *testing.B) {
				path := filepath.Join(writeTempFiles(b,
					map[string]string{"k.tra": generateTraText(transitions/rowLength, kind.entry)}), "k.tra")
				runBenchmark(b, transitions, func() error {
					_, err := kernelio.ReadFile(path)
					return err
				})
			})
		}
	}
}

func BenchmarkFormats(b *testing.B) {
	const n = 1000
	dense := testutil.Must(read(kernelio.CSV, strings.Repeat(strings.Repeat("0.0005,0.0015,", n/2)+"\n", n)))
	sparse := testutil.Must(read(kernelio.PRISM, generateTraText(n*n/rowLength, decimals)))
	for _, c := range []struct {
		name   string
		format kernelio.Format
		model  *kernelio.Model
	}{
		{"dense", kernelio.CSV, dense}, {"edgelist", kernelio.CSV, sparse}, {"json", kernelio.JSON, sparse},
		{"tra", kernelio.PRISM, sparse},
	} {
		b.Run("write/"+c.name, func(b *testing.B) {
			runBenchmark(b, n*n, func() error { return kernelio.Write(io.Discard, c.format, c.model) })
		})
		b.Run("read/"+c.name, func(b *testing.B) {
			var file bytes.Buffer
			require.NoError(b, kernelio.Write(&file, c.format, c.model))
			runBenchmark(b, n*n, func() error {
				_, err := kernelio.Read(bytes.NewReader(file.Bytes()), c.format)
				return err
			})
		})
	}
}
