"""What a way of playing is: one table form, charts and index plays in and out."""
