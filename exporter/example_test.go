package exporter_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/klog2otel/klog2otel/convert"
	"github.com/klog2otel/klog2otel/exporter"
)

func ExampleSend() {
	config := exporter.Config{
		Endpoint: "https://tempo.example.com:4317",
		Headers:  map[string]string{"X-Scope-OrgID": "sre"},
	}
	accepted, err := exporter.Send(context.Background(), config, convert.Traces(os.Stdin, convert.Options{}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(accepted, "spans accepted")
}

func ExampleWriteJSON() {
	if err := exporter.WriteJSON(os.Stdout, convert.Traces(os.Stdin, convert.Options{})); err != nil {
		log.Fatal(err)
	}
}

func ExampleExport() {
	file, err := os.Open("../examples/kube-apiserver.log")
	if err != nil {
		log.Fatal(err)
	}
	memory := tracetest.NewInMemoryExporter() // or any other exporter of the SDK
	if err := exporter.Export(context.Background(), memory, convert.Traces(file, convert.Options{})); err != nil {
		log.Fatal(err)
	}
	for _, span := range memory.GetSpans()[:3] {
		fmt.Println(span.SpanKind, span.Name)
	}
	// Output:
	// server Patch configmaps
	// client GuaranteedUpdate etcd3
	// internal Txn call completed
}
