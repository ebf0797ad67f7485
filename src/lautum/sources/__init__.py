"""What a fit keeps of its sources. Each becomes a `Site`, and `pooling` joins the sites."""
