// Tour shows what the library does.
//
// With no argument it prints three worked examples as ledgers, and then solves a chain of 1,000 states.
// Given a model file, in any format that package kernelio reads, it reports on that chain.
//
//	go run ./internal/tour [flags] [model-file]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/exactmc/exactmc"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	info, err := os.Stderr.Stat()
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr, err == nil && info.Mode()&os.ModeCharDevice != 0)
	stop()
	os.Exit(status)
}

// The exit statuses.
const (
	failed      = 1
	misused     = 2
	interrupted = 130
)

// run is the whole program. If stderr is a terminal, long calls show their progress there.
func run(ctx context.Context, args []string, stdout, stderr io.Writer, terminal bool) (status int) {
	line, err := parseCommandLine(args)
	if errors.Is(err, flag.ErrHelp) {
		printUsage(stdout)
		return 0
	} else if err != nil {
		_, _ = fmt.Fprintln(stderr, "tour:", err)
		printUsage(stderr)
		return misused
	}
	out := newConsole(stdout, stderr)
	if terminal {
		ctx = exactmc.WithProgress(ctx, out.showProgress)
	}
	if len(line.paths) == 1 {
		err = reportOnFile(ctx, out, line.paths[0], line.options)
	} else if err = showExamples(ctx, out); err == nil {
		err = solveLargeChain(ctx, out)
	}
	out.clearProgress()
	switch err = errors.Join(err, out.err); {
	case errors.Is(err, context.Canceled):
		_, _ = fmt.Fprintln(stderr, "tour: interrupted")
		return interrupted
	case err != nil:
		_, _ = fmt.Fprintln(stderr, "tour:", err)
		return failed
	}
	return 0
}
