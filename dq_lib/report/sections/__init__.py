"""What the shipped notebooks show. It lives here so that a project's copies of them outlast an upgrade."""
