// Sizer is a small controller for several clusters in one process: sizer [-buggy] KUBECONFIG...
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func init() {
	slog.SetLogLoggerLevel(slog.LevelWarn) // Each manager's start and stop would bury a test's failure.
	ctrllog.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
}

func main() {
	flag.Parse()
	var clusters []*rest.Config
	for _, path := range flag.Args() {
		cluster, err := clientcmd.BuildConfigFromFlags("", path)
		if err != nil {
			log.Fatal(err)
		}
		clusters = append(clusters, cluster)
	}
	if err := run(signals.SetupSignalHandler(), clusters); err != nil {
		log.Fatal(err)
	}
}

// run serves each cluster with a manager of its own, until ctx ends or one of them fails.
func run(ctx context.Context, clusters []*rest.Config) error {
	var managers []manager.Manager
	for _, cluster := range clusters {
		made, err := newManager(cluster)
		if err != nil {
			return err
		}
		managers = append(managers, made)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error)
	for _, each := range managers {
		go func() { ended <- each.Start(ctx) }()
	}
	var all error
	for range managers {
		all = errors.Join(all, <-ended)
		stop()
	}
	return all
}

func newManager(cluster *rest.Config) (manager.Manager, error) {
	cluster.QPS = -1
	made, err := manager.New(cluster, manager.Options{
		Client:     client.Options{Cache: &client.CacheOptions{Unstructured: true}},
		Controller: config.Controller{SkipNameValidation: new(true)},
		Metrics:    metrics.Options{BindAddress: "0"},
	})
	if err != nil {
		return nil, err
	}
	for _, kind := range []schema.GroupVersionKind{rayJob, trainJob} {
		watching := builder.ControllerManagedBy(made).For(object(kind, "", "")).Owns(object(workload, "", ""))
		if err := watching.Complete(newSizer(kind, made.GetClient())); err != nil {
			return nil, err
		}
	}
	return made, nil
}
