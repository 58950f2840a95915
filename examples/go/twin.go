package main

import (
	"flag"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var buggy = flag.Bool("buggy", false, "keep the reconcilers in package variables, which is a bug")

var rayJobSizer, trainJobSizer sizer

// newSizer has the bug if -buggy is given. With one cluster to a process it does no harm. With several, every
// cluster's events go to the reconciler that was built last, whose cache lacks their jobs.
func newSizer(kind schema.GroupVersionKind, cached client.Client) *sizer {
	if !*buggy {
		return &sizer{kind, cached}
	}
	shared := &rayJobSizer
	if kind == trainJob {
		shared = &trainJobSizer
	}
	*shared = sizer{kind, cached}
	return shared
}
