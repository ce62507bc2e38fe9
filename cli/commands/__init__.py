"""The commands of `mc3d`, with one module for each command or family of commands.

To add a command:

1. Write a function in the module for its subject, or in a new module here. `status.history` is a short example.
   Its name becomes the command's (`mark_change` is `mc3d mark-change`), and its docstring becomes the help.
2. Declare its options as typer parameters. The shared ones, such as `Config`, `Url` and `Json`, are in cli/options.py.
   If it reads a file of pairs, decorate it with `reads_a_file` from cli/file_options.py.
   If it writes a file, take `Force` and write through `destination`, both from cli/out_options.py.
3. Keep the function thin. Reach a daemon with `connect(url, config)`, and add any new request to client/api.py.
   Put work that needs no daemon in cli/offline/.
4. Print results with `say`, `print_table` or `print_json`, and remarks with `note`, from cli/output/console.py.
   To fail, raise `Problem` with a message that says what happened and what to do next. The exit status is then 1.
5. Import slow packages (torch, pandas, SciPy, SQLAlchemy, FastAPI) and the modules that need them inside the function.
   Every command's module is imported at every start, even for `mc3d --help`.
6. List the function in `FAMILIES` in cli/main.py. A subcommand of `mc3d db` needs only `@app.command()` in db.py.
7. Test it in tests/cli/ with the `mc3d` fixture, and run `make docs` to add it to docs/cli.md.
"""
