package main

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Unstructured objects keep the example free of Kueue's, KubeRay's and Trainer's modules.
var (
	rayJob   = schema.GroupVersionKind{Group: "ray.io", Version: "v1", Kind: "RayJob"}
	trainJob = schema.GroupVersionKind{Group: "trainer.kubeflow.org", Version: "v1alpha1", Kind: "TrainJob"}
	workload = schema.GroupVersionKind{Group: "kueue.x-k8s.io", Version: "v1beta2", Kind: "Workload"}
)

// sizer gives each job of one kind, on one cluster, a Workload that says how many pods it has.
type sizer struct {
	kind   schema.GroupVersionKind
	client client.Client // It reads from its manager's cache.
}

func (s *sizer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	job := object(s.kind, request.Name, request.Namespace)
	if err := s.get(ctx, job); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	podSets, err := s.podSets(ctx, job)
	if err != nil {
		return reconcile.Result{}, err
	}
	owned := object(workload, strings.ToLower(s.kind.Kind)+"-"+request.Name, request.Namespace)
	err = s.get(ctx, owned)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	owned.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(job, s.kind)})
	owned.Object["spec"] = map[string]any{"podSets": podSets}
	if apierrors.IsNotFound(err) {
		return reconcile.Result{}, s.client.Create(ctx, owned)
	}
	return reconcile.Result{}, s.client.Update(ctx, owned)
}

// podSets sizes a TrainJob from its runtime, and a RayJob from its RayCluster once it has one.
func (s *sizer) podSets(ctx context.Context, job *unstructured.Unstructured) ([]any, error) {
	if s.kind == trainJob {
		kind := trainJob.GroupVersion().WithKind(text(job, "spec", "runtimeRef", "kind"))
		runtime := object(kind, text(job, "spec", "runtimeRef", "name"), job.GetNamespace())
		if err := s.get(ctx, runtime); err != nil {
			return nil, fmt.Errorf("reading the runtime: %w", err)
		}
		nodes, _, err := unstructured.NestedInt64(runtime.Object, "spec", "mlPolicy", "numNodes")
		return []any{podSet("node", nodes)}, err
	}
	source, path := job, []string{"spec", "rayClusterSpec", "workerGroupSpecs"}
	if name := text(job, "status", "rayClusterName"); name != "" {
		source = object(rayJob.GroupVersion().WithKind("RayCluster"), name, job.GetNamespace())
		path = []string{"spec", "workerGroupSpecs"}
		if err := s.get(ctx, source); err != nil {
			return nil, fmt.Errorf("reading the RayCluster: %w", err)
		}
	}
	groups, _, err := unstructured.NestedSlice(source.Object, path...)
	var podSets []any
	for _, each := range groups {
		group, _ := each.(map[string]any)
		podSets = append(podSets, podSet(group["groupName"], group["replicas"]))
	}
	return podSets, err
}

func (s *sizer) get(ctx context.Context, into *unstructured.Unstructured) error {
	return s.client.Get(ctx, client.ObjectKeyFromObject(into), into)
}

func podSet(name, count any) map[string]any {
	containers := []any{map[string]any{"name": "main", "image": "none"}}
	template := map[string]any{"spec": map[string]any{"containers": containers}}
	return map[string]any{"name": name, "count": count, "template": template}
}

func object(kind schema.GroupVersionKind, name, namespace string) *unstructured.Unstructured {
	made := &unstructured.Unstructured{}
	made.SetGroupVersionKind(kind)
	made.SetName(name)
	made.SetNamespace(namespace)
	return made
}

func text(in *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(in.Object, path...)
	return value
}
