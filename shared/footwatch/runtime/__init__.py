"""What every service runs on: settings, workers, the consume loop, gRPC and HTTP."""
