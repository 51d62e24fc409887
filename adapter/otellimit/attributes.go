package otellimit

import (
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// An answer is the attributes of a verdict, or of one rule's part in it. Making
// options of attributes sorts and allocates, so they are made once and kept.
type answer struct {
	policy, rule, outcome string
	ofRule, degraded      bool
}

func (a answer) options() []metric.AddOption {
	attrs := []attribute.KeyValue{
		attribute.String("policy", label(a.policy)),
		attribute.String("outcome", a.outcome),
		attribute.Bool("degraded", a.degraded),
	}
	if a.ofRule {
		attrs = append(attrs, attribute.String("rule", label(a.rule)))
	}
	return []metric.AddOption{metric.WithAttributes(attrs...)}
}

// A store keeps the options of one store's measurements.
type store struct {
	name  string
	ops   table[string, []metric.RecordOption]
	kinds table[string, []metric.AddOption]
}

func (s *store) op(op string) []metric.RecordOption {
	return s.ops.get(op, func(op string) []metric.RecordOption { return []metric.RecordOption{s.with("op", op)} })
}

func (s *store) kind(kind string) []metric.AddOption {
	return s.kinds.get(kind, func(kind string) []metric.AddOption { return []metric.AddOption{s.with("kind", kind)} })
}

func (s *store) with(key, value string) metric.MeasurementOption {
	return metric.WithAttributes(attribute.String("store", s.name), attribute.String(key, value))
}

// label mends a name that is not UTF-8, which protobuf refuses to encode.
func label(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
