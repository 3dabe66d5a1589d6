"""A feature map with weights: acting, storage and export."""
