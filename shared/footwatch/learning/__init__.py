"""What serving a fitted model needs: features, trees, imputation, reasons and the registry."""
