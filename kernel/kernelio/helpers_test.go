package kernelio_test

import (
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

// weather is the kernel that most of the test files hold.
const weather = "1/4 3/4 0; 0 2/5 3/5; 1 0 0"

var weatherNames = []string{"Sun", "Nuée", "heavy rain"}

func formatKernel(k *kernel.Kernel) string {
	rows := make([][]*big.Rat, k.Len())
	for i := range rows {
		for j := range rows {
			rows[i] = append(rows[i], k.At(i, j))
		}
	}
	return formatRows(rows)
}

func formatRows(rows [][]*big.Rat) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(testutil.Strings(row...), " ")
	}
	return strings.Join(lines, "; ")
}

func read(format kernelio.Format, text string, opts ...kernelio.Option) (*kernelio.Model, error) {
	return kernelio.Read(strings.NewReader(text), format, opts...)
}

// writeTempFiles writes the files to a new temporary directory, and returns its path.
func writeTempFiles(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func formatRewards(m *kernelio.Model) map[string]string {
	out := map[string]string{}
	for name, reward := range m.Rewards {
		out[name] = strings.Join(testutil.Strings(reward...), " ")
	}
	return out
}
