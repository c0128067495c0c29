module github.com/exactmc/exactmc

go 1.27

require (
	github.com/ALTree/bigfloat v0.2.0
	github.com/stretchr/testify v1.12.1
	golang.org/x/sys v0.51.0
	golang.org/x/text v0.45.0
	pgregory.net/rapid v1.3.0
)

require go.yaml.in/yaml/v3 v3.0.6 // indirect
