package main

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
)

// The tests' own client for the manager comes from KUBECONFIG. One serves them all: a rewind leaves it valid.
var onManager = sync.OnceValue(func() client.Client {
	made, err := client.New(config.GetConfigOrDie(), client.Options{})
	if err != nil {
		panic(err)
	}
	return made
})

func TestAWorkloadIsWrittenThoughTheFirstTriesFail(t *testing.T) {
	startSizer(t, useFleet(t))
	fault := fields{"action": "answer", "client": "sizer@manager", "verb": "create", "resource": "Workload", "times": 2}
	call(t, "steps", fields{"step": "inject", "name": "errors", "fault": fault}, nil)

	createRayJob(t, "train")

	must(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 30*time.Second, true,
		func(ctx context.Context) (bool, error) {
			err := onManager().Get(ctx, key("rayjob-train"), object(workload, "", ""))
			return err == nil, client.IgnoreNotFound(err)
		}))
	var creates struct{ Items []struct{ Code int } }
	call(t, "history/requests?client=sizer&verb=create", nil, &creates)
	if want := []struct{ Code int }{{500}, {500}, {201}}; !slices.Equal(creates.Items, want) {
		t.Errorf("the creates were answered with %v, want %v", creates.Items, want)
	}
}

func TestARewindRemovesWhatATestHasMade(t *testing.T) {
	useFleet(t)
	createRayJob(t, "train")

	call(t, "rewind", fields{}, nil)

	if err := onManager().Get(t.Context(), key("train"), object(rayJob, "", "")); !apierrors.IsNotFound(err) {
		t.Errorf("reading the job gave %v, want NotFound", err)
	}
}

func TestTheClustersShareNoState(t *testing.T) {
	for _, kind := range []string{"RayJob", "TrainJob"} {
		t.Run(kind, func(t *testing.T) {
			startSizer(t, useFleet(t))
			call(t, "steps", fields{"step": "run-canaries", "kind": kind}, nil)
		})
	}
}

// startSizer runs the controller in this process until the test ends. It stops before the rewind.
func startSizer(t *testing.T, clusters []string) {
	var links []*rest.Config
	for _, cluster := range clusters {
		links = append(links, link(t, "sizer", cluster))
	}
	ended := make(chan error)
	go func() { ended <- run(t.Context(), links) }()
	t.Cleanup(func() { must(t, <-ended) })
}

func createRayJob(t *testing.T, name string) {
	t.Helper()
	job := object(rayJob, name, "default")
	pod := podSet("", 0)["template"]
	workers := []any{fields{"groupName": "small", "replicas": int64(2), "template": pod}}
	job.Object["spec"] = fields{"rayClusterSpec": fields{"headGroupSpec": fields{"template": pod}, "workerGroupSpecs": workers}}
	must(t, onManager().Create(t.Context(), job))
}

func key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: "default", Name: name}
}
