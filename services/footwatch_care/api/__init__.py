"""What other programs call: the /api routes and the gRPC service."""
