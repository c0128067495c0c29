package task

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTryParallelFor_ReturnsErrorOfLowestIndex(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	laterFailed := make(chan struct{})
	err := TryParallelFor(t.Context(), 4, 2, func(i int) error {
		switch i {
		case 0:
			<-laterFailed
			return nil
		case 2:
			close(laterFailed)
		}
		return fmt.Errorf("index %d", i)
	})
	require.EqualError(t, err, "index 1")
}
