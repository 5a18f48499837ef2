"""The application: command line, reproduce pipeline, records and MLflow."""
