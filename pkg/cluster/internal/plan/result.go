package plan

import "context"

// Result is a value that a step will produce. The only way to read it is as an
// input of another step, which then depends on the first. So a plan that lacks
// such an edge does not compile.
type Result[T any] struct {
	from  Steps
	value func() T
}

func (r Result[T]) steps() []*Step { return r.from.steps() }

// Given returns a Result whose value is known already.
func Given[T any](value T) Result[T] { return Result[T]{value: func() T { return value }} }

// After returns the same value, but only once further steps are done.
func (r Result[T]) After(more ...Dependency) Result[T] {
	return Result[T]{from: Steps{r.from, Steps(more)}, value: r.value}
}

// Map returns a part of a result, and adds no step.
func Map[A, T any](a Result[A], part func(A) T) Result[T] {
	return Result[T]{from: a.from, value: func() T { return part(a.value()) }}
}

// Make gives a step work that produces a result.
func Make[T any](s *Step, run func(context.Context) (T, error)) Result[T] {
	var value T
	s.Do(func(ctx context.Context) (err error) { value, err = run(ctx); return err })
	return Result[T]{from: Steps{s}, value: func() T { return value }}
}

// From is Make for work with one input.
func From[A, T any](s *Step, a Result[A], run func(context.Context, A) (T, error)) Result[T] {
	return Make(s.After(a), func(ctx context.Context) (T, error) { return run(ctx, a.value()) })
}

// From2 is Make for work with two inputs.
func From2[A, B, T any](s *Step, a Result[A], b Result[B], run func(context.Context, A, B) (T, error)) Result[T] {
	return Make(s.After(a, b), func(ctx context.Context) (T, error) { return run(ctx, a.value(), b.value()) })
}

// With is Do for work with one input.
func With[A any](s *Step, a Result[A], run func(context.Context, A) error) *Step {
	return s.After(a).Do(func(ctx context.Context) error { return run(ctx, a.value()) })
}

// With2 is Do for work with two inputs.
func With2[A, B any](s *Step, a Result[A], b Result[B], run func(context.Context, A, B) error) *Step {
	return s.After(a, b).Do(func(ctx context.Context) error { return run(ctx, a.value(), b.value()) })
}

// WithAll is Do for work whose input is several results of one type.
func WithAll[A any](s *Step, all []Result[A], run func(context.Context, []A) error) *Step {
	return With(s, All(all), run)
}

// All returns several results as one.
func All[T any](results []Result[T]) (all Result[[]T]) {
	for _, result := range results {
		all.from = append(all.from, result)
	}
	all.value = func() (values []T) {
		for _, result := range results {
			values = append(values, result.value())
		}
		return values
	}
	return all
}

// Call is With for a method of the input, such as kube.API.AwaitReady.
func Call[A any](s *Step, a Result[A], method func(A, context.Context) error) *Step {
	return With(s, a, func(ctx context.Context, receiver A) error { return method(receiver, ctx) })
}

// After makes the step wait for further steps.
func (s *Step) After(more ...Dependency) *Step {
	s.needs = append(s.needs, Steps(more).steps()...)
	return s
}
