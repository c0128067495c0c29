package testutil

import (
	"runtime/debug"
	"slices"
	"testing"
)

// SkipUnderRace skips a long test of code that runs on one goroutine, which the race detector only slows down.
func SkipUnderRace(t *testing.T) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("slow under the race detector, and has nothing for it to find")
	}
}
