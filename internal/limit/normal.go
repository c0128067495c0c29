package limit

const (
	// EvaluatorPrecision is the maximum precision in bits of a result of the evaluators that use bigfloat.
	EvaluatorPrecision = 1 << 15
	// IndicatorSteps is the maximum number of steps or lags that are summed for a step function on a Gaussian chain, before the
	// geometric bound on the rest applies.
	IndicatorSteps = 1 << 20
	// IndicatorPairs is the maximum number of covariances that are summed one at a time for the variance of such a run.
	IndicatorPairs = 1 << 28
)
