module github.com/exactmc/exactmc/internal/tools

go 1.27

require (
	github.com/exactmc/exactmc v0.0.0
	golang.org/x/mod v0.44.0
	gonum.org/v1/gonum v0.18.0
)

require (
	github.com/ALTree/bigfloat v0.2.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	golang.org/x/tools v0.53.0 // indirect
)

replace github.com/exactmc/exactmc => ../..
