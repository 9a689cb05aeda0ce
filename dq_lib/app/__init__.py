"""The Streamlit app. It reads the history and the project's files. Only Catalog and Profile open a source.

`main.main` draws every page for those whom `access` lets in, `actions` holds what only editors may do,
`workflows.app` starts the server, and `pages` says how to add a page.
"""
